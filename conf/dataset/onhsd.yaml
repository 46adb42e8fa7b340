_target_: odexp.datasets.published.onhsd.load
path: ${data_root}/ONHSD
