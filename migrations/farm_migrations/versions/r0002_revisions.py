"""Adds the repro behind each default name, the results of earlier revisions, and the file store's id.

It also stands for the fields that stored records gained after 0.1.0, which that release would drop.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_KEPT = 'job, version, "row", repro, lane, verdict, signature, run_id, cell_id, axes'


def upgrade() -> None:
    op.create_table(
        "repros",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("stem", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("whole", sa.Text(), nullable=False),
        sa.Column("likeness", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_repros")),
    )
    op.create_index("ix_repros_stem", "repros", ["stem", "whole"])
    op.create_index("ix_repros_job", "repros", ["job"])
    op.create_table(
        "stores",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_stores")),
    )
    _widen_results()
    # 0.1.0 dropped a job's results when its repro changed. The history reads such jobs' runs again.
    op.execute(
        "UPDATE runs SET recorded = NULL "
        "WHERE name IN (SELECT name FROM runs GROUP BY name HAVING min(job) <> max(job))"
    )


def _widen_results() -> None:
    """Through a copy, since SQLite cannot change a primary key."""
    op.execute("CREATE TABLE old_results AS SELECT * FROM results")
    op.drop_table("results")
    op.create_table(
        "results",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("row", sa.Text(), nullable=False),
        sa.Column("repro", sa.Text(), nullable=False),
        sa.Column("earlier", sa.Boolean(), nullable=False),
        sa.Column("lane", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=True),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("cell_id", sa.Integer(), nullable=False),
        sa.Column("axes", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["cell_id"], ["cells.id"], name=op.f("fk_results_cell_id")),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_results_run_id")),
        sa.PrimaryKeyConstraint("job", "version", "row", "repro", name=op.f("pk_results")),
    )
    mode = "CASE WHEN \"virtual\" THEN 'virtual' ELSE 'physical' END"
    op.execute(f"INSERT INTO results ({_KEPT}, earlier, mode) SELECT {_KEPT}, false, {mode} FROM old_results")
    op.drop_table("old_results")
    failing = sa.text("signature IS NOT NULL")
    op.create_index(
        "ix_results_signature",
        "results",
        ["signature", "version"],
        sqlite_where=failing,
        postgresql_where=failing,
    )
    op.create_index(
        "ix_results_version", "results", ["version", "job", "earlier", "verdict", "mode", "cell_id"]
    )
