"""How to point each host at the scripted model, and how to give it one turn without a terminal."""

from __future__ import annotations

import json
import os
import time
import uuid

from live.installation import PACKAGES
from live.model import Call


def write(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


class Agent:
    """One host in a throw-away home. `SHELL` is its shell tool's name and the name of its argument."""

    SHELL = ("", "command")

    def __init__(self, scratch: str, home: str, project: str, url: str) -> None:
        self.scratch, self.home, self.project, self.url = scratch, home, project, url

    def configure(self) -> dict[str, str]:
        """Write the settings that a user would have before `setup`, and return the variables to run with."""
        raise NotImplementedError

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        raise NotImplementedError

    def shell(self, command: str) -> Call:
        return Call(self.SHELL[0], {self.SHELL[1]: command})

    def _write(self, name: str, content: object) -> None:
        text = content if isinstance(content, str) else json.dumps(content, indent=2) + "\n"
        write(os.path.join(self.home, name), text)


class ClaudeCode(Agent):
    SHELL = ("Bash", "command")

    def configure(self) -> dict[str, str]:
        self._write(".claude/settings.json", {"cleanupPeriodDays": 30})
        return {
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": self.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            # As in an app that people type in. Print mode's own prompts count as a script's.
            "CLAUDE_CODE_ENTRYPOINT": "sdk-ts",
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["-p", prompt, "--allowedTools", "Bash", *(["--continue"] if resume else [])]


class Codex(Agent):
    SHELL = ("exec_command", "cmd")
    needs_approval = False  # a person approves hooks in Codex's terminal interface, unless this is waived
    code_mode = False  # the model writes JavaScript that calls the tools, as all but gpt-5.5 do

    def shell(self, command: str) -> Call:
        if not self.code_mode:
            return super().shell(command)
        return Call("exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output);")

    def configure(self) -> dict[str, str]:
        lines = [
            'model_provider = "scripted"',
            "check_for_update_on_startup = false",
            "[analytics]",
            "enabled = false",
            "[model_providers.scripted]",
            'name = "scripted"',
            f'base_url = "{self.url}/v1"',
            'env_key = "SCRIPTED_KEY"',
            'wire_api = "responses"',
            f'[projects."{self.project}"]',
            'trust_level = "trusted"',
        ]
        self._write(".codex/config.toml", "\n".join(lines) + "\n")
        return {"SCRIPTED_KEY": "dummy"}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        flags = [] if self.needs_approval else ["--dangerously-bypass-hook-trust"]
        flags += [] if self.code_mode else ["--model", "gpt-5.5"]
        return ["exec", *flags, *(["resume", "--last"] if resume else []), prompt]


class GeminiCli(Agent):
    SHELL = ("run_shell_command", "command")

    def configure(self) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        self._write(".gemini/settings.json", settings)
        self._write(".gemini/trustedFolders.json", {self.home: "TRUST_FOLDER"})
        return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.url}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        again = ["--resume", "latest"] if resume else []
        return ["-m", "gemini-2.5-pro", "--approval-mode", "yolo", *again, "-p", prompt]


class Hermes(Agent):
    SHELL = ("terminal", "command")

    def configure(self) -> dict[str, str]:
        lines = [
            "model:",
            "  provider: custom",
            "  default: scripted",
            f"  base_url: {self.url}/v1",
            "  api_key: dummy",
            "  context_length: 128000",
            "security: {tirith_enabled: false, allow_lazy_installs: false}",
            "model_catalog: {enabled: false}",
        ]
        self._write(".hermes/config.yaml", "\n".join(lines) + "\n")
        # These three stand in for what Hermes downloads when it starts.
        checked = {"ts": int(time.time()), "behind": 0, "rev": None, "ver": PACKAGES["hermes"][1]}
        self._write(".hermes/.update_check", checked)
        self._write(".hermes/models_dev_cache.json", {"none": {"models": {}}})
        self._write(".hermes/cache/openrouter_model_metadata.json", {"none": {"context_length": 128000}})
        return {"OPENAI_API_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true"}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["chat", "-Q", *(["--continue"] if resume else []), "-q", prompt]


class OpenClaw(Agent):
    SHELL = ("exec", "command")
    gateway = False  # whether turns go through a gateway that the scenario has started
    code_mode = False  # the model writes JavaScript that calls the tools, as current models do
    session_key = ""  # names a chat, in place of a session's ID
    _session = ""

    def shell(self, command: str) -> Call:
        code = f"return await exec({json.dumps({'command': command})});"
        return Call("exec", {"title": "Run it", "code": code}) if self.code_mode else super().shell(command)

    def configure(self) -> dict[str, str]:
        model = {"id": "scripted", "name": "Scripted", "contextWindow": 200000, "maxTokens": 4096}
        model |= {"compat": {"codeMode": "preferred"}} if self.code_mode else {}
        provider = {"baseUrl": f"{self.url}/v1", "apiKey": "dummy", "api": "openai-completions"}
        defaults = {
            "workspace": self.project,
            "model": {"primary": "local/scripted"},
            "skipBootstrap": True,
            "heartbeat": {"every": "0m"},
        }
        settings = {
            "gateway": {"mode": "local", "bind": "loopback", "auth": {"mode": "token", "token": "dummy"}},
            "update": {"checkOnStart": False},
            "discovery": {"mdns": {"mode": "off"}},
            "models": {"providers": {"local": {**provider, "models": [model]}}},
            "logging": {"file": "~/openclaw.log"},
            "agents": {"defaults": defaults},
            "skills": {"workshop": {"autonomous": {"mode": "off"}}},
            "plugins": {"slots": {"memory": "none"}},
        }
        self._write(".openclaw/openclaw.json", settings)
        return {}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        if not resume:
            self._session = str(uuid.uuid4())
        local = [] if self.gateway else ["--local"]
        session = ["--session-key", self.session_key] if self.session_key else ["--session-id", self._session]
        return ["agent", *local, "--agent", "main", *session, "--message", prompt]


class CopilotCli(Agent):
    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "Run it"})

    def configure(self) -> dict[str, str]:
        self._write(".copilot/config.json", {"trustedFolders": [self.home]})
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.url}/v1",
            "COPILOT_MODEL": "scripted",
            "XDG_CACHE_HOME": os.path.join(self.scratch, "copilot-cache"),  # It unpacks itself there.
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["--allow-all", *(["--continue"] if resume else []), "-p", prompt]


class OpenCode(Agent):
    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "Run it"})

    def configure(self) -> dict[str, str]:
        options = {"baseURL": f"{self.url}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
        settings = {
            "model": "local/scripted",
            "enabled_providers": ["local"],
            "provider": {"local": provider},
            "permission": {"external_directory": "allow"},
            "autoupdate": False,
            "share": "disabled",
            "snapshot": False,
        }
        self._write(".config/opencode/opencode.json", settings)
        return {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "npm_config_offline": "true",
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["run", *(["--continue"] if resume else []), prompt]


class Pi(Agent):
    SHELL = ("bash", "command")

    def configure(self) -> dict[str, str]:
        provider = {"baseUrl": f"{self.url}/v1", "api": "openai-completions", "apiKey": "dummy"}
        self._write(
            ".pi/agent/models.json", {"providers": {"local": {**provider, "models": [{"id": "scripted"}]}}}
        )
        self._write(".pi/agent/settings.json", {"defaultProvider": "local", "defaultModel": "scripted"})
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["--approve", *(["--continue"] if resume else []), "-p", prompt]


AGENTS: dict[str, type[Agent]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "gemini-cli": GeminiCli,
    "hermes": Hermes,
    "openclaw": OpenClaw,
    "copilot-cli": CopilotCli,
    "opencode": OpenCode,
    "pi": Pi,
}
