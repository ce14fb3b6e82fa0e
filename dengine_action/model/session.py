"""One run's access to the model. The client is loaded only if a call is made."""

import re
import threading
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from dengine_action.model.budget import Budget
from dengine_action.model.prompts import Prompt
from dengine_action.result import Failure
from dengine_action.settings import Settings

if TYPE_CHECKING:
    from dengine_action.model.client import Model
    from dengine_action.model.responses import Completion

# Other providers' keys start with `sk-` too. OpenAI's older ones hold its name in base64.
_OPENAI_KEY = re.compile(r"sk-(?:proj-|svcacct-|[\w-]*T3BlbkFJ)")


def check_model_settings(settings: Settings) -> None:
    key = settings.llm_api_key.get_secret_value().strip()
    if not key:
        raise Failure(
            "No API key. Set LLM_API_KEY, or the action's llm_api_key; any word suits a local server."
        )
    if not (key.isascii() and key.isprintable()):
        raise Failure("LLM_API_KEY holds a line break or a character that is not ASCII. Copy the key again.")
    if not settings.llm_model:
        raise Failure("No model is named. Set LLM_MODEL, or the action's llm_model.")
    if "llm_base_url" not in settings.model_fields_set and not _OPENAI_KEY.match(key):
        raise Failure(
            "LLM_BASE_URL is empty and the key does not look like OpenAI's, so nothing was sent. Set "
            f"LLM_BASE_URL, or the action's llm_base_url, to your provider's URL ({settings.llm_address} "
            "for OpenAI)."
        )
    try:
        url = urlsplit(settings.llm_base_url)
        is_usable = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise Failure(f"LLM_BASE_URL must be an http:// or https:// URL, not {settings.llm_address!r}.")


def endpoint_of(settings: Settings) -> str:
    url = urlsplit(settings.llm_base_url)
    path = url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    return url._replace(path=path, fragment="").geturl()


class Session:
    def __init__(self, settings: Settings, *, is_patient: bool = True) -> None:
        """A patient session waits out an outage."""
        self._is_patient = is_patient
        self.budget = Budget(settings)
        self._settings = settings

    def warm_up(self) -> None:
        """Loads the client while the run waits for git or the compiler."""
        threading.Thread(target=import_module, args=["dengine_action.model.client"], daemon=True).start()

    @cached_property
    def _model(self) -> "Model":
        check_model_settings(self._settings)
        from dengine_action.model.client import Model

        return Model(self._settings, self.budget, is_patient=self._is_patient)

    def ask(self, prompt: Prompt) -> "Completion":
        return self._model.ask(prompt)
