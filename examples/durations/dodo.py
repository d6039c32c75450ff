"""Tasks come from manifests/pipeline.yaml. Your own `task_*` functions can go here."""
