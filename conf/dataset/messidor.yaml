# MESSIDOR has no disc labels of its own: give masks or a table, as for dataset=folder.
_target_: odexp.datasets.published.messidor.load
path: ${data_root}/MESSIDOR
table: null          # a CSV or Excel file of image, x and y
masks: null          # a folder of masks matched by stem; null is MESSIDOR/masks
disc_range: null     # [low, high] grey values of the disc; null works them out from each mask
cup_range: null      # the same for the cup
resize_masks: false  # stretch a mask of another size over its photograph
columns: {image: null, x: null, y: null}  # the table's own headings; null takes the usual spellings
