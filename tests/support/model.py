class ScriptedModel:
    """Answers by the kind of call. An answer is text, a function of the request, or a list of them."""

    def __init__(self):
        self.url = ""
        self.requests = []
        self.answers = {"select": "", "audit": "OK"}

    def says(self, **answers):
        self.answers |= answers
        return self

    @property
    def kinds(self):
        return [request.kind for request in self.requests]

    def prompt(self, kind):
        return next(request.prompt for request in reversed(self.requests) if request.kind == kind)

    def __call__(self, request):
        self.requests.append(request)
        answer = self.answers.get(request.kind, "UNCLEAR The test has no answer for this call.")
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        if callable(answer):
            answer = answer(request)
        if isinstance(answer, str):
            request.reply(answer)
