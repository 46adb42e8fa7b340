_target_: odexp.datasets.published.idrid.load
path: ${data_root}/IDRiD
