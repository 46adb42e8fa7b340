_target_: odexp.datasets.published.palm.load
path: ${data_root}/PALM
