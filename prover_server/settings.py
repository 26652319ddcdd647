"""The operator's choices. A flag outranks its environment variable, QPROVER_ and its name."""

import argparse
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from shared.errors import InputError
from shared.noise import NOISE_USAGE
from shared.wire.backends import BACKEND_USAGE
from shared.wire.faults import describe_faults
from shared.wire.hosts import is_loopback


class StateSettings(BaseSettings):
    """Where jobs are kept."""

    model_config = SettingsConfigDict(
        env_prefix="QPROVER_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    state: Path = Field(Path(".qprover"), description="the folder that holds the SQLite database")
    database: str | None = Field(None, description="a postgresql:// URL, in place of --state")

    @field_validator("database")
    @classmethod
    def _is_postgres(cls, url: str | None) -> str | None:
        with suppress(ValueError):  # Its message could quote the password.
            if url is None or (
                url.startswith(("postgres://", "postgresql://")) and urlsplit(url).port != 0
            ):
                return url
        raise ValueError("write postgresql://USER:PASSWORD@HOST:PORT/NAME")

    @classmethod
    def add_flags(cls, parser: argparse.ArgumentParser) -> None:
        for name, field in cls.model_fields.items():
            if field.description:  # Secrets have no flag: other users can read a command line.
                default = "" if field.default is None else f" (default: {field.default})"
                parser.add_argument(_flag(name), help=field.description + default)

    @classmethod
    def from_flags(cls, args: argparse.Namespace) -> Self:
        given = {name: value for name, value in vars(args).items() if value is not None}
        try:
            return cls(**{name: given[name] for name in given.keys() & cls.model_fields.keys()})
        except ValidationError as error:
            raise InputError(describe_faults(error, name=_flag)) from None


class Settings(StateSettings):
    host: str = Field("127.0.0.1", min_length=1, description="the address to listen on")
    port: int = Field(8000, ge=0, le=65535, description="0 picks a free one")
    tls_cert: Path | None = Field(None, description="a PEM certificate chain, to serve HTTPS")
    tls_key: Path | None = Field(None, description="its private key, if in another file")
    url_file: Path | None = Field(None, description="a file to write the URL to, once listening")
    token: SecretStr = SecretStr("")

    oracles: Path | None = Field(None, description="a folder of target files")
    backend: str = Field("aer", description=BACKEND_USAGE)
    noise: str = Field("none", description=NOISE_USAGE)
    behaviour: str | None = Field(None, description="a dishonest strategy, to test verifiers")

    workers: int = Field(min(os.cpu_count() or 1, 4), ge=1, description="simulator processes")
    max_queue: int = Field(128, ge=1, description="the unfinished jobs that one token may have")
    job_timeout: float = Field(600, gt=0, description="seconds to simulate or compile one job")
    worker_megabytes: int = Field(3000, ge=1, description="the memory that one worker may use")
    storage_megabytes: float = Field(
        1000, gt=0, description="the simulated results kept for one token"
    )
    retention_hours: float = Field(168, gt=0, description="how long a simulated result is kept")

    shot_budget: int | None = Field(
        None, ge=0, lt=1 << 62, description="all the paid shots that this database may ever spend"
    )
    seconds_budget: int | None = Field(
        None,
        ge=0,
        lt=1 << 62,
        description="all the device seconds that this database may ever spend",
    )
    submissions_per_minute: int | None = Field(
        None, ge=1, description="the rate of paid jobs (default: the provider's limit, 5 for IBM)"
    )
    max_device_seconds: int = Field(
        300, ge=1, le=10800, description="the most device time for one paid job"
    )
    remote_timeout: float = Field(30, gt=0, description="seconds to wait for IBM to answer a call")
    remote_poll: float = Field(10, gt=0, description="the most seconds between polls of a job")
    remote_lag: float = Field(
        1200, gt=0, description="seconds to search for a submission that got no answer"
    )
    remote_deadline_hours: float = Field(168, gt=0, description="when to give up on a paid job")

    log_level: Literal["info", "warning", "error"] = Field(
        "info", description="info, warning or error"
    )

    @property
    def tokens(self) -> list[str]:
        # Split at commas only, or each word of a passphrase would become a valid token.
        return [each.strip() for each in self.token.get_secret_value().split(",") if each.strip()]

    @property
    def secrets(self) -> list[str]:
        """The strings that must never reach a log."""
        password = urlsplit(self.database or "").password or ""
        return self.tokens + ([password, unquote(password)] if password else [])

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not self.tokens and not is_loopback(self.host):
            raise ValueError(f"listening on {self.host}, beyond loopback, needs QPROVER_TOKEN")
        if self.tls_key and not self.tls_cert:
            raise ValueError("--tls-key needs --tls-cert")
        return self

    def require_spending_controls(self) -> None:
        if not self.tokens:
            raise InputError(f"{self.backend} is a paid backend: set a token in QPROVER_TOKEN")
        if self.shot_budget is None and self.seconds_budget is None:
            raise InputError(
                f"{self.backend} is a paid backend: set --shot-budget or --seconds-budget"
            )
        if not self.database and not self.state.is_absolute():
            raise InputError(
                f"{self.backend} is a paid backend: set --state to an absolute path, or "
                "--database, so that a restart from another folder finds its jobs and spent shots"
            )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
