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
raters: null         # the folder or file ending of each rater's masks, as [anna, ben]; expert1 and so on need none
truth: first         # with several raters: the first one's outline, or majority
columns:             # the table's own headings; null takes the usual spellings
  image: null
  mask: null
  cup_mask: null
  x: null
  y: null
  radius: null
  fovea_x: null
  fovea_y: null
  patient: null
  split: null
  glaucoma: null
