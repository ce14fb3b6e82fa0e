"""The model of .github/workflows/self-test.yml: `scripted_model.py ADDRESS PORT`. It needs no package."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

SHOP = "dengine_action/cli/demo_data/shop"
PROPOSAL = (
    SHOP
    + """/src/greeting.ts
<<<<<<< SEARCH
=======
import { countItems, type Cart } from "./cart.js";

export const greeting = (cart: Cart): string => `You have ${countItems(cart)} items.`;
>>>>>>> REPLACE
"""
)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        text = f"{SHOP}/src/cart.ts" if self.headers["X-Dengine-Call"] == "select" else PROPOSAL
        chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}]}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())


if __name__ == "__main__":
    HTTPServer((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()
