# Your own photographs, with masks, annotation files or a table of labels. See docs/own-dataset.md.
_target_: odexp.datasets.folder.load
path: ???            # the folder, or its table
table: auto          # a CSV or Excel file; auto takes the one at the top of the folder, if any; null takes none
masks: null          # the folder of the masks or annotations, or one annotation file, if odexp can't tell which
disc_range: null     # [low, high] grey values of the disc; null works them out from each mask
cup_range: null      # the same for the cup
resize_masks: false  # stretch a mask of another size over its photograph
disc_name: null      # what annotation files call the disc; null takes the usual spellings
cup_name: null       # the same for the cup
