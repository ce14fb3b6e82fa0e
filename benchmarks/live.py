"""The model that LLM_* names. The key stays in this process: no tool under test is given it."""

import requests

from benchmarks.meter import Json, NoAnswer, unstreamed
from dengine_action.model.recorded import Incoming
from dengine_action.model.session import check_model_settings, endpoint_of
from dengine_action.result import Failure
from dengine_action.settings import load_settings


class LiveModel:
    def __init__(self) -> None:
        self._settings = load_settings({}, lambda _: None)
        try:
            check_model_settings(self._settings)
        except Failure as failure:
            raise SystemExit(str(failure)) from None
        self.name = self._settings.llm_model

    def __call__(self, request: Incoming) -> Json:
        settings = self._settings
        try:
            response = requests.post(
                endpoint_of(settings),
                json=unstreamed(request) | settings.llm_extra_body | {"model": self.name},
                headers={"Authorization": f"Bearer {settings.llm_api_key.get_secret_value().strip()}"},
                timeout=settings.llm_timeout,
            )
            answer: Json = response.json() if response.ok else {}
        except requests.RequestException as error:
            raise NoAnswer(502, {"error": {"message": str(error)}}) from None
        if not answer.get("choices"):
            raise NoAnswer(response.status_code, response.content)
        return answer
