"""Returns a dead server's jobs to their queue.

Each server has a random executor id, and holds a lock of that name while it lives. If another
server can take that lock, its owner has died.
"""

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from prover_server.jobs.database import Database, open_database
from prover_server.logs import log
from prover_server.settings import StateSettings
from shared.errors import InputError

APPLICATION = "qprover"


def connect(database: Database) -> DBOSClient:
    DBOS.migrate(database.url)
    return DBOSClient(
        system_database_engine=database.engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
    )


def recover_dead_servers(database: Database, client: DBOSClient, own_id: str) -> None:
    for executor in _jobs_held(client).keys() - {own_id}:
        if database.try_lock(executor):
            try:
                log("jobs recovered", executor=executor, jobs=_requeue(client, executor))
            finally:
                database.unlock(executor)


def partition_older_jobs(client: DBOSClient, queue: str) -> None:
    """Version 0.1 enqueued jobs in no partition, where a partitioned queue never looks."""
    waiting = client.list_workflows(
        status="ENQUEUED", queue_name=queue, load_input=False, load_output=False
    )
    if job_ids := [each.workflow_id for each in waiting if each.queue_partition_key is None]:
        client.resume_workflows(job_ids, queue_name=queue, queue_partition_key="older")


def recover_by_hand(settings: StateSettings, executor: str | None) -> str:
    """Requeue the jobs of a frozen server, which still has its lock. With no id, list servers."""
    if not settings.database and not settings.state.is_dir():
        raise InputError(f"there is no state folder {settings.state}: give --state or --database")
    client = connect(open_database(settings))
    held = _jobs_held(client)
    if executor is None:
        lines = [f"{name} holds {len(job_ids)} job(s)" for name, job_ids in held.items()]
        return "\n".join(lines) or "no server holds a job"
    if executor not in held:
        raise InputError(f"{executor} holds no job: omit the id to list the servers that do")
    return f"returned {_requeue(client, executor)} job(s) to the queue"


def _requeue(client: DBOSClient, executor: str) -> int:
    job_ids = _jobs_held(client).get(executor, [])
    client.resume_workflows(job_ids)
    return len(job_ids)


def _jobs_held(client: DBOSClient) -> dict[str, list[str]]:
    held: dict[str, list[str]] = {}
    for workflow in client.list_workflows(status="PENDING", load_input=False, load_output=False):
        held.setdefault(str(workflow.executor_id), []).append(workflow.workflow_id)
    return held
