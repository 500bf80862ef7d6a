"""Every setting, read from the environment. docs/reference/settings.md describes them."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    AliasChoices,
    AnyUrl,
    BeforeValidator,
    Field,
    HttpUrl,
    PositiveInt,
    SecretStr,
    UrlConstraints,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from aftercall.schema.errors import CannotStart


def _fits_a_header(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("must be printable ASCII")
    return SecretStr(text)


def _starts_links(url: HttpUrl) -> HttpUrl:
    if url.username or url.password or url.query is not None or url.fragment is not None:
        raise ValueError("must be like https://aftercall.example.com, with no password, ? or #")
    return url


Port = Annotated[int, Field(ge=0, le=65535)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Token = Annotated[SecretStr, AfterValidator(_fits_a_header)]
Days = Annotated[int, Field(ge=1, le=10_000)]
Region = Annotated[str, Field(pattern="^[A-Z]{2}$")]
CommaSeparated = BeforeValidator(
    lambda value: value.upper().replace(",", " ").split() if isinstance(value, str) else value
)
AnyCase = BeforeValidator(lambda value: str(value).strip().lower())


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="AFTERCALL_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    http_port: Port = 4318
    grpc_port: Port = 4317
    public_url: Annotated[HttpUrl, AfterValidator(_starts_links)] | None = None
    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = user_data_path("aftercall")
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"

    clickhouse_url: HttpUrl | None = Field(None, repr=False)
    clickhouse_cluster: str = ""
    lease_seconds: Annotated[Seconds, Field(ge=1)] = 15

    recordings_url: Annotated[AnyUrl, UrlConstraints(allowed_schemes=["s3", "file"])] | None = None
    telemetry_retention_days: Days | None = None
    call_retention_days: Days | None = None
    mask: bool = False
    mask_phone_regions: Annotated[tuple[Region, ...], NoDecode, CommaSeparated] = ("US", "GB")

    ingest_token: Token | None = None
    api_token: Token | None = None
    livekit_api_key: str | None = Field(None, validation_alias="LIVEKIT_API_KEY")
    livekit_api_secret: SecretStr | None = Field(None, validation_alias="LIVEKIT_API_SECRET")

    retell_webhook_secret: Token | None = None
    elevenlabs_webhook_secret: Token | None = None
    vapi_api_key: Token | None = None
    retell_api_key: Token | None = None
    elevenlabs_api_key: Token | None = None
    vapi_base_url: HttpUrl = HttpUrl("https://api.vapi.ai")
    retell_base_url: HttpUrl = HttpUrl("https://api.retellai.com")
    elevenlabs_base_url: HttpUrl = HttpUrl("https://api.elevenlabs.io")

    analyzer: Annotated[Literal["inline", "off"], AnyCase] = Field("inline", validation_alias="GOAL_ANALYZER")
    idle_seconds: Seconds = 300
    sweep_seconds: Seconds = 30
    ingest_queue_mb: PositiveInt = 256

    openai_api_key: Token | None = Field(None, validation_alias="OPENAI_API_KEY")
    openai_base_url: HttpUrl = Field(HttpUrl("https://api.openai.com/v1"), validation_alias="OPENAI_BASE_URL")
    judge_model: str = Field("gpt-6-luna", validation_alias=AliasChoices("JUDGE_LLM_MODEL", "OPENAI_MODEL"))
    judge_concurrency: Annotated[int, Field(ge=1, le=1000)] = 16
    judge_timeout_seconds: Seconds = 120
    judge_daily_tokens: PositiveInt | None = None
    judge_max_output_tokens: PositiveInt = 8192
    judge_parameters: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.clickhouse_cluster and not self.clickhouse_url:
            raise ValueError("AFTERCALL_CLICKHOUSE_CLUSTER needs AFTERCALL_CLICKHOUSE_URL")
        if bool(self.livekit_api_key) != bool(self.livekit_api_secret):
            raise ValueError("LIVEKIT_API_KEY and LIVEKIT_API_SECRET must be set together")
        credentials = {
            "AFTERCALL_INGEST_TOKEN": self.ingest_token,
            "LIVEKIT_API_KEY": self.livekit_api_key,
            "AFTERCALL_RETELL_WEBHOOK_SECRET": self.retell_webhook_secret,
            "AFTERCALL_ELEVENLABS_WEBHOOK_SECRET": self.elevenlabs_webhook_secret,
        }
        if self.api_token is None and (credential := next(filter(credentials.get, credentials), None)):
            raise ValueError(f"AFTERCALL_API_TOKEN is required once {credential} is set")
        if self.api_token is None and not is_loopback(self.host):
            raise ValueError(f"AFTERCALL_API_TOKEN is required to listen on {self.host}, which is not loopback")
        return self

    def secret(self, variable: str) -> str:
        """The secret that an AFTERCALL_ variable holds, or nothing."""
        found: SecretStr | None = getattr(self, variable.removeprefix("AFTERCALL_").lower())
        return found.get_secret_value() if found else ""


def load_settings(**flags: Any) -> Settings:
    """Flags that were given outrank the environment."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        if not problem["loc"]:
            raise CannotStart(message) from None
        name = str(problem["loc"][0])
        variable = f"AFTERCALL_{name.upper()}" if name in Settings.model_fields else name.upper()
        raise CannotStart(f"{variable}: {message}") from None
    except ValueError:
        # The one setting that is decoded before it is validated.
        raise CannotStart("AFTERCALL_JUDGE_PARAMETERS: must be a JSON object") from None
