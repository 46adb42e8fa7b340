_target_: odexp.datasets.published.drions.load
path: ${data_root}/DRIONS-DB
