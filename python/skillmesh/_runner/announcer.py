"""Announces one owner's skills to the routers, and repeats that until a router has answered."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, cast

from .._answer import MeshError
from .._bus import subjects
from .._json import Json, encode
from .tasks import spawn

if TYPE_CHECKING:
    from .hosting import Hosting
    from .skill import Skill

PROTOCOL = 1
MOST_SKILLS_A_MESSAGE = 100
ANSWER_MS = 3000


def _reference(skill: Skill) -> Json:
    return {"name": skill.name, "version": skill.version}


def _by_key(verdicts: list[Json]) -> dict[str, Json]:
    return {f"{it['name']}@{it['version']}": it for it in verdicts}


class Announcer:
    def __init__(self, hosting: Hosting, owner: str) -> None:
        # All of these go by `name@version`.
        self.hosted: dict[str, Skill] = {}
        self.accepted: set[str] = set()
        self._staged: set[str] = set()
        self._unannounced: dict[str, Skill] = {}
        self._withdrawn: dict[str, Json] = {}
        # Those that were refused for a cause that may pass, with the cause that was last logged.
        self._deferred: dict[str, str] = {}

        self._hosting = hosting
        self._subject = subjects.announce(owner)
        self._sending: asyncio.Task[None] | None = None
        self._is_waiting_for_router = False
        self._is_stopped = False

    def add(self, skill: Skill) -> None:
        if skill.key not in self.hosted:
            self.hosted[skill.key] = self._unannounced[skill.key] = skill
            self._withdrawn.pop(skill.key, None)

    def withdraw(self, skill: Skill) -> None:
        if self.hosted.pop(skill.key, None):
            self._unannounced.pop(skill.key, None)
            self._deferred.pop(skill.key, None)
            self.accepted.discard(skill.key)
            self._withdrawn[skill.key] = _reference(skill)
            self.send_changes()

    def announce_all_again(self) -> None:
        """For RUNNER_UNKNOWN, which is to be expected while an announcement is under way."""
        if self._sending is None or self._sending.done():
            self._unannounced.update(self.hosted)
            self.send_changes()

    def send_changes(self) -> asyncio.Task[None]:
        """If no router answers, the changes are kept for the next time."""
        if self._sending is None or self._sending.done():
            self._sending = spawn(self._send_all())
        return self._sending

    def stop(self) -> None:
        """Sends nothing further, since that would enrol a runner that is leaving."""
        self._is_stopped = True

    async def _send_all(self) -> None:
        self._unannounced.update({key: self.hosted[key] for key in self._deferred})

        while (self._unannounced or self._withdrawn) and not self._is_stopped:
            skills, withdrawn = self._next_part(), dict(self._withdrawn)
            announcement = {
                "protocol": PROTOCOL,
                "runner_id": self._hosting.runner_id,
                **self._hosting.about,
                "skills": [it.manifest for it in skills],
                "withdraw": list(withdrawn.values()),
                "was_staged": [_reference(it) for it in skills if it.key in self._staged],
            }
            requests = self._hosting.requests
            answer = await requests.ask(self._subject, announcement, timeout_ms=ANSWER_MS)

            if not answer.ok and answer.error.retryable:
                if not self._is_waiting_for_router:
                    self._hosting.log.warn("waiting_for_router", cause=answer.error.message)
                self._is_waiting_for_router = True
                return
            self._is_waiting_for_router = False

            # One that was offered and withdrawn again meanwhile has a new reference, and stays.
            for key, reference in withdrawn.items():
                if self._withdrawn.get(key) is reference:
                    del self._withdrawn[key]

            if answer.ok:
                self._apply(skills, cast("dict[str, list[Json]]", answer.data))
            else:
                rejected = [{**_reference(it), "error": answer.error} for it in skills]
                self._apply(skills, {"accepted": [], "rejected": rejected})

    def _next_part(self) -> list[Skill]:
        part: list[Skill] = []
        room = self._hosting.bus.max_payload // 2

        for skill in self._unannounced.values():
            room -= len(encode(skill.manifest).encode())
            if len(part) == MOST_SKILLS_A_MESSAGE or (part and room < 0):
                break
            part.append(skill)
        return part

    def _apply(self, skills: list[Skill], verdicts: dict[str, list[Json]]) -> None:
        accepted, rejected = _by_key(verdicts["accepted"]), _by_key(verdicts["rejected"])
        # Routers cut short a name or a version that is too long, which leaves its key unknown.
        keys = {it.key for it in skills}
        unmatched = (it for key, it in rejected.items() if key not in keys)

        for skill in skills:
            if not self._unannounced.pop(skill.key, None):
                continue

            if skill.key in accepted:
                self._accept(skill, accepted[skill.key].get("staged"))
            else:
                verdict = rejected.get(skill.key) or next(unmatched, verdicts["rejected"][0])
                self._reject(skill, MeshError(cast(Json, verdict["error"])))

    def _accept(self, skill: Skill, why_staged: object) -> None:
        skill.was_accepted = True
        self.accepted.add(skill.key)
        self._deferred.pop(skill.key, None)
        self._staged.discard(skill.key)

        if why_staged:
            self._staged.add(skill.key)
            remedy = f"skillmesh rollout promote {skill.name} {skill.version}"
            skill.log.warn("skill_staged", cause=why_staged, remedy=remedy)

    def _reject(self, skill: Skill, error: MeshError) -> None:
        self.accepted.discard(skill.key)
        why = {"error_code": error.code, "cause": error.message, "remedy": error.suggestion}

        if not error.retryable:
            self._deferred.pop(skill.key, None)
            skill.log.error("skill_rejected", **why)
            self._hosting.on_rejected(skill, f"{error.message} {error.suggestion}")
        elif self._deferred.get(skill.key) != error.message:
            self._deferred[skill.key] = error.message
            skill.log.warn("skill_deferred", **why)
