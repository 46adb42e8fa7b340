_target_: odexp.datasets.published.refuge.load
path: ${data_root}/REFUGE
