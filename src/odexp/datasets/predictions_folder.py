"""The names in a predictions folder. They lie here because such a folder is also read as a dataset."""

RESULTS, PATIENTS, GALLERY, JOURNAL = "results.csv", "patients.csv", "report.html", ".odexp-journal"
MASKS, THUMBNAILS, SAVED, EARLIER = "masks", "thumbnails", "saved", "earlier"
TRAINING = ".odexp-training"
"""The `TrainingRecord` of the model that made the folder."""
OUTPUTS = (RESULTS, MASKS, GALLERY, THUMBNAILS, SAVED, EARLIER)
"""The names that odexp claims in a predictions folder. Nothing under them is ever taken for a photograph."""

STATUSES = ("error", "no_disc", "ungradable", "ok")
"""Every status of a row, with those that most need a look first."""
