# The training splits of several datasets. Its held-out part is a validation split of them.
# Choose others with 'dataset.members=[drions,drishti,./my_study]'.
defaults:
  - idrid@members.idrid
  - idrid_centres@members.idrid_centres
  - drishti@members.drishti
  - palm@members.palm
  - refuge@members.refuge
  - _self_

_target_: odexp.datasets.mixture.load
validation_fraction: 0.1
random_state: 0  # apart from `seed`, so that every seed is judged on the same photographs
