_target_: odexp.datasets.published.idrid_centres.load
path: ${data_root}/IDRiD
