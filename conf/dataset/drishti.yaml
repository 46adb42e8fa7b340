_target_: odexp.datasets.published.drishti.load
path: ${data_root}/Drishti-GS1_files
