"""D-Engine: the model thinks; the gate decides."""
