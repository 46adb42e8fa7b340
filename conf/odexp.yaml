defaults:
  - _self_
  - dataset: synthetic
  - locator: correlation  # before the detector, whose file may choose another
  - detector: structured_forest
  - classifier: svm
  - dictionary: sparse
  - protocol: default
  - budget: quick
  - engine: local

seed: 0
data_root: ${oc.env:ODEXP_DATA,data}
save_predictions: false  # log the first repeat's held-out answers as the artifact folder predictions/
refit: false             # log a model trained on everything, in place of the first fold's
timed_photographs: 0     # time this many held-out photographs from file to answer, with nothing cached
imports: []              # your own modules, if a model file that the method loads holds their classes

storage: ${oc.env:ODEXP_OPTUNA_STORAGE,null}  # an Optuna storage URL; null is mlruns/optuna.db
cache_gb: 10          # the bound on mlruns/cache
memory_cache_gb: 0.6  # and on each worker's memory of recent results; set both to 0 to share nothing

# Set by experiment files.
sweep: {}
search: null
leaderboard: false
