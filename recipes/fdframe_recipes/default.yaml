description: The one to start with. Watches every tag and relation, follows changes of load, and needs no tuning.
detector: residual_bank
calibration: none  # The detector sets its limits on held-out rows itself.
