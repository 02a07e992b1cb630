"""The first ledger format."""

from alembic import op

from pairgauge.campaign.ledger.tables import metadata

revision = "1"
down_revision = None


def upgrade() -> None:
    from importlib import import_module
    from pkgutil import iter_modules

    from pairgauge.campaign import ledger

    for module in iter_modules(ledger.__path__):
        import_module(f"{ledger.__name__}.{module.name}")
    metadata.create_all(op.get_bind())
