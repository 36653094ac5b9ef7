"""The real clients, each run headless in a scratch home against the scripted model."""

import contextlib
import json
import os
import queue
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import tomlkit
from model import OVERFLOW, Messages, Model, Responses, ResponsesWithCode, ToolCall, offered_tools
from project import write

SKIMFOLD = Path(sys.executable).with_name("skimfold")
_WAIT_SECONDS = 120
_PRINTED_CHARS = 1200


def eventually(condition):
    deadline = time.monotonic() + _WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)


class Client:
    name: str  # as `skimfold install --client` takes it
    api = Messages
    tool_prefix = "mcp__skimfold__"
    approving_skimfold = ()  # options that stand in for a user who agrees to each call
    approving_commands = ()
    applying_rules = ()  # options without which a headless run passes over the rules for files

    def __init__(self, clients: Path, base: Path):
        self.modules, self.node = clients / "node_modules", clients / "node" / "bin" / "node"
        # The space checks the quoting of every command that names the state folder.
        self.base, self.home, self.work, self.state = base, base / "home", base / "work", base / "skim state"
        for folder in (self.home, self.work, base / "tmp", base / "bin"):
            folder.mkdir()
        (base / "bin" / "rg").symlink_to(SKIMFOLD.with_name("rg"))  # pi and OpenCode would download one
        # Neither skimfold nor SKIM_HOME is in the client's environment: `install` must have recorded both.
        search_path = os.pathsep.join([str(base / "bin"), str(self.node.parent), os.defpath])
        self.environment = {"HOME": str(self.home), "TMPDIR": str(base / "tmp"), "PATH": search_path, "LANG": "C.UTF-8"}
        self.environment["SKIM_HOOK_TIMEOUT_MS"] = "60000"  # a busy machine is not what is tested
        subprocess.run(["git", "init", "--quiet"], cwd=self.work, env=self.environment, check=True)
        self.model = Model(self.api)
        self.configure()

    def configure(self):
        """Points the client at the scripted model."""
        raise NotImplementedError

    def command(self):
        raise NotImplementedError

    def add_server(self, name, entry):
        write(self.servers_file, json.dumps({"mcpServers": {name: entry}}))

    def add_skimfold_by_hand(self):
        """With no profile, so the server has only the client's name to go by."""
        self.add_server(
            "skimfold", {"command": str(SKIMFOLD), "args": ["serve"], "env": {"SKIM_HOME": str(self.state)}}
        )

    def set(self, **settings):
        old = json.loads(self.settings_file.read_bytes()) if self.settings_file.exists() else {}
        write(self.settings_file, json.dumps(old | settings))

    def skimfold(self, *arguments):
        environment = self.environment | {"SKIM_HOME": str(self.state), "HF_HUB_OFFLINE": "1"}  # no model download
        done = subprocess.run(
            [SKIMFOLD, *arguments], cwd=self.work, env=environment, input="", capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def printed(self):
        return (self.base / "client.log").read_text(encoding="utf-8")

    def install(self, *options):
        return self.skimfold("install", "--client", self.name, "--yes", *options)

    @contextlib.contextmanager
    def conversation(self, *options, prompt=None):
        """With a `prompt`, Claude Code takes messages on its input, as from a program that hosts it."""
        log = self.base / "client.log"
        if prompt:
            options += ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*self.command(), *options],
                cwd=self.work,
                env=self.environment,
                stdin=subprocess.PIPE if prompt else subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            yield (conversation := Conversation(self.model, process, log, self.tool_prefix, prompt))
            conversation.end()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


class Conversation:
    """The model's side of one run. `request` is the last thing that the client sent to it."""

    def __init__(self, model, process, log, tool_prefix, prompt):
        self._model, self._process, self._log, self._tool_prefix = model, process, log, tool_prefix
        self._numbers, self.pid = model.numbers, process.pid
        if prompt:
            self.tell(prompt)
        self.request = self._next_request()

    def tell(self, message):
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()

    def next_turn(self, *messages, context_tokens=1):
        """Ends this turn, and sends each message once the one before it has been dealt with."""

        def answered():
            return len(re.findall(r'"type":"(?:result|control_response)"', self._log.read_text(encoding="utf-8")))

        count = answered()
        self._model.calls.put(ToolCall("", "", {}, context_tokens))
        for number, message in enumerate(messages, count + 1):
            eventually(lambda number=number: answered() >= number)
            self.tell(message)
        self.request = self._next_request()

    def send(self, tool, arguments, context_tokens=1):
        """Makes a call, and waits for the client's next request, whoever that is from."""
        call = ToolCall(f"call_{next(self._numbers)}", tool, arguments, context_tokens)
        self._model.calls.put(call)
        self.request = self._next_request()
        return call

    def send_together(self, tool, arguments):
        self._model.calls.put([ToolCall(f"call_{next(self._numbers)}", tool, each) for each in arguments])
        self.request = self._next_request()

    def overflow(self):
        self._model.calls.put(OVERFLOW)
        self.request = self._next_request()

    def say_done(self):
        self._model.calls.put(None)
        self.request = self._next_request()

    def end(self, context_tokens=1):
        if self._process.stdin:
            self._process.stdin.close()
        if self._process.returncode is None:
            self._model.calls.put(ToolCall("", "", {}, context_tokens))
        assert self._process.wait(_WAIT_SECONDS) == 0, self._log.read_text(encoding="utf-8")

    def call(self, tool, /, **arguments):
        call = self.send(tool, arguments)
        result = self._model.api.result(self.request, call)
        print(f"--- {tool} {arguments}\n{result.text[:_PRINTED_CHARS]}")  # pytest shows this on a failure, or with -s
        return result

    def call_with_consent(self, tool, arguments, **added):
        """Claude Code asks its host, which allows the call with what the user `added` to its arguments."""

        def questions():
            lines = self._log.read_text(encoding="utf-8").split("\n")[:-1]
            return [json.loads(line) for line in lines if '"can_use_tool"' in line and f'"{call.id}"' in line]

        self._model.calls.put(call := ToolCall(f"call_{next(self._numbers)}", tool, arguments))
        eventually(questions)
        (question,) = questions()
        consent = {"behavior": "allow", "updatedInput": question["request"]["input"] | added}
        response = {"subtype": "success", "request_id": question["request_id"], "response": consent}
        self.tell({"type": "control_response", "response": response})
        self.request = self._next_request()
        return self._model.api.result(self.request, call)

    def use(self, tool, *values):
        """Calls one of the client's own tools, given as its name and the names of its arguments."""
        return self.call(tool[0], **dict(zip(tool[1:], values, strict=False)))

    def last_call(self, tool, *values):
        """For a call at which the client gives up, as OpenCode does with nobody to ask. Gives what it printed."""
        arguments = dict(zip(tool[1:], values, strict=False))
        self._model.calls.put(ToolCall(f"call_{next(self._numbers)}", tool[0], arguments))
        if self._tool_prefix:
            self._process.wait(_WAIT_SECONDS)
        else:  # OpenCode 2 goes on
            self.request = self._next_request()
        return self._log.read_text(encoding="utf-8")

    def skim(self, tool, /, **arguments):
        if self._tool_prefix:
            return self.call(f"{self._tool_prefix}skim_{tool}", **arguments)
        self.offered()
        return self.call("execute", code=f"return await tools.skimfold.skim_{tool}({json.dumps(arguments)})")

    def offered(self):
        """What the model is told of its tools. OpenCode 2 names a server's in a message, once that has started."""
        if self._tool_prefix:
            return json.dumps(offered_tools(self.request))
        eventually(lambda: "tools.skimfold." in self._catalog() or not self.send("execute", {"code": "1"}))
        return self._catalog()

    def _catalog(self):
        return " ".join(re.findall(r"tools\.skimfold\.\w+\(", json.dumps(self.request)))

    def _next_request(self):
        deadline = time.monotonic() + _WAIT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self._model.requests.get(timeout=0.2)
        raise AssertionError(f"The client sent nothing more. It printed:\n{self._log.read_text(encoding='utf-8')}")


class ClaudeCode(Client):
    name = "claude-code"
    approving_skimfold = ("--allowedTools", "mcp__skimfold")
    approving_commands = ("--allowedTools", "Bash")
    read_tool = ("Read", "file_path")
    edit_tool = ("Edit", "file_path", "old_string", "new_string")
    shell_tool = ("Bash", "command")
    first_lines = (("offset", 1), ("limit", 3))
    saved_outputs = "home/.claude/projects/*/*/tool-results/*"
    reloads_rules = True

    def configure(self):
        self.program = next(self.modules.glob("@anthropic-ai/claude-code-*/claude"))
        self.servers_file, self.settings_file = self.home / ".claude.json", self.home / ".claude" / "settings.json"
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "MCP_CONNECTION_NONBLOCKING": "0",
            "MCP_CONNECT_TIMEOUT_MS": "60000",
            "MCP_TIMEOUT": "90000",
        }

    def deny_reading(self, folder):
        self.set(permissions={"deny": [f"Read(/{folder}/**)"]})

    def command(self):
        return [self.program, "--print", "go", "--permission-mode", "acceptEdits"]


class Pi(Client):
    name = "pi"
    read_tool = ("read", "path")
    edit_tool = ("edit", "path", "oldText", "newText")
    shell_tool = ("bash", "command")

    def configure(self):
        self.folder = self.home / ".pi" / "agent"
        self.servers_file = self.folder / "mcp.json"
        self.environment |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        provider = {"baseUrl": self.model.url, "api": "anthropic-messages", "apiKey": "dummy", "models": [{"id": "m"}]}
        write(self.folder / "models.json", json.dumps({"providers": {"mock": provider}}))
        write(self.folder / "settings.json", json.dumps({"compaction": {"keepRecentTokens": 100}}))

    def command(self):
        program = self.modules / "@earendil-works" / "pi-coding-agent" / "dist" / "bundle" / "cli.js"
        return [self.node, program, "--print", "--provider", "mock", "--model", "m", "go"]


class OpenCode(Client):
    name = "opencode"
    tool_prefix = "skimfold_"
    approving_skimfold = ("--auto",)  # install has it ask before run and patch
    read_tool = ("read", "filePath")
    edit_tool = ("edit", "filePath", "oldString", "newString")
    shell_tool = ("bash", "command")
    first_lines = (("offset", 1), ("limit", 3))
    saved_outputs = "home/.local/share/opencode/tool-output/*"
    reloads_rules = False

    def configure(self):
        self.folder = self.home / ".config" / "opencode"
        self.servers_file = self.settings_file = self.folder / "opencode.json"
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            self.environment[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.environment["npm_config_offline"] = "true"
        provider = {"options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"}}
        config = {"$schema": "https://opencode.ai/config.json", "model": "anthropic/claude-sonnet-4-5"}
        write(self.servers_file, json.dumps(config | {"provider": {"anthropic": provider}}))

    def deny_reading(self, folder):
        self.set(permission={"read": {f"{folder.name}/*": "deny"}})

    def add_server(self, name, entry):
        command = [entry["command"], *entry["args"]]
        self.set(mcp={name: {"type": "local", "command": command, "environment": entry["env"]}})

    def command(self):
        return [min(self.modules.glob("opencode-*/bin/opencode")), "run", "go"]


class OpenCode2(OpenCode):
    tool_prefix = None  # it offers MCP tools only to scripts
    read_tool = ("read", "path")
    edit_tool = ("edit", "path", "oldString", "newString")
    shell_tool = ("shell", "command")
    saved_outputs = "home/.local/share/opencode/shell/*/*"
    reloads_rules = True

    def configure(self):
        super().configure()
        self.model.summary = "## Objective\n- Go\n## Work State\n- Under way\n## Next Move\n1. Go on"  # it checks these

    def command(self):
        program = min(self.modules.glob("@opencode/cli-*/bin/opencode"), key=lambda path: len(str(path)))
        return [program, "run", "--standalone", "go"]


class Copilot(Client):
    name = "copilot"
    tool_prefix = "skimfold-"
    read_tool = ("view", "path")
    edit_tool = ("edit", "path", "old_str", "new_str")
    shell_tool = ("bash", "command", "description")
    first_lines = (("view_range", (1, 3)),)
    applying_rules = ("--sandbox",)
    saved_outputs = "tmp/*-copilot-tool-output-*"
    reloads_rules = False

    def configure(self):
        self.folder = self.home / ".copilot"
        self.servers_file, self.settings_file = self.folder / "mcp-config.json", self.folder / "settings.json"
        self.environment |= {
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "claude-sonnet-4.5",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def deny_reading(self, folder):
        self.set(sandbox={"enabled": True, "userPolicy": {"filesystem": {"deniedPaths": [str(folder)]}}})

    def command(self):
        return [next(self.modules.glob("@github/copilot-*/copilot")), "--prompt", "go", "--allow-all-tools"]


class Codex(Client):
    name = "codex"
    api = Responses
    model_setting = 'model = "m"\n'  # a name that Codex does not know gets plain function calls
    approving_skimfold = ("--config", 'mcp_servers.skimfold.default_tools_approval_mode="approve"')

    def configure(self):
        self.servers_file = self.home / ".codex" / "config.toml"
        self.environment["MOCK_KEY"] = "dummy"
        write(
            self.servers_file,
            f'{self.model_setting}model_provider = "mock"\ncheck_for_update_on_startup = false\n'
            "mcp_optional_startup_grace_ms = 0\n"  # wait for servers, or the first request goes without their tools
            "[analytics]\nenabled = false\n[features]\nplugins = false\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{self.model.url}/v1"\n'
            'wire_api = "responses"\nenv_key = "MOCK_KEY"\n',
        )

    def add_server(self, name, entry):
        config = tomlkit.parse(self.servers_file.read_text(encoding="utf-8"))
        config["mcp_servers"] = {name: entry}
        write(self.servers_file, tomlkit.dumps(config))

    def command(self):
        program = next(self.modules.glob("@openai/codex-*/vendor/*/bin/codex"))
        return [program, "exec", "--sandbox", "workspace-write", "go"]


class CodexInCodeMode(Codex):
    api = ResponsesWithCode
    model_setting = ""
