"""The same steps on Celery: `celery -A pairgauge_workers.celery.app worker`."""
