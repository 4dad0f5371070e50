"""Execution of billed requests. Each is recorded before it is sent, and its job id before it is polled."""

import errno
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NoReturn

from mmgr_core.errors import MmgrError
from mmgr_core.providers.budget import Budget, CostLimitReached, Reservation
from mmgr_core.providers.errors import ProviderError
from mmgr_core.providers.retry import RetryPolicy
from mmgr_generators.attempts import Attempt, Executor
from mmgr_generators.generator import Result, RunStopped
from mmgr_generators.hosted.base import HostedGenerator, JobFailed
from mmgr_generators.hosted.budget import has_job, may_be_billed
from mmgr_generators.plan import Plan

POLL_INTERVAL_SECONDS = 5.0
DISK_RETRY_SECONDS = 5.0
_JOB_TIMEOUT_SECONDS = 2 * 3600
_NO_RESPONSE_REASON = "The request was sent, and no response was saved. It may have been billed."


@dataclass(frozen=True)
class SpendingPolicy:
    """The spending that the user has authorized."""

    cost_limit: float | None = None  # In US dollars, for the whole run, including earlier commands.
    repeat_unknown: bool = False  # Whether to repeat requests that may have been billed already.


class BilledExecutor(Executor):
    """Executes a hosted generator's requests. Only one process may use it on a run: the budget is in memory.

    Args:
        plan: The run.
        generator: The plan's generator.
        spending: The cost limit and the policy for requests with an unknown outcome.
        on_message: Called with messages for the user.
    """

    def __init__(
        self,
        plan: Plan,
        generator: HostedGenerator,
        spending: SpendingPolicy,
        on_message: Callable[[str], None],
    ):
        super().__init__(plan, on_message)
        self._hosted = generator
        self._budget = Budget(
            spending.cost_limit,
            sum(record.cost_usd for record in plan.writer.directory.load_records()),
        )
        self._retry_policy = RetryPolicy(on_message)
        self._repeat_unknown = spending.repeat_unknown or generator.model.is_free

    def cancel_waiting(self) -> None:
        """Stop polling and retrying. A later command resumes the submitted jobs."""
        self._retry_policy.interrupt()

    def execute_attempt(self, attempt: Attempt) -> None:
        """Resume the earlier job of `attempt` or send a new request, and store the outcome in `attempt`.

        Raises:
            RunStopped: The cost limit is reached, access is denied, or a different model responded.
        """
        new_record = attempt.record
        attempt.record = attempt.previous_record or new_record
        if may_be_billed(attempt.previous_record) and not self._resume_request(attempt):
            return
        attempt.record = new_record.model_copy(update={"cost_usd": attempt.record.cost_usd})
        try:
            self._retry_policy.send_billed_request(lambda: self._execute_request(attempt))
        except CostLimitReached as error:
            raise RunStopped(str(error)) from None
        except ProviderError as error:
            if error.is_fatal:
                raise RunStopped(str(error)) from None

    def save_attempt(self, attempt: Attempt) -> None:
        """Save the record and the output of `attempt`, waiting for free space if the disk is full."""
        self._retry_while_disk_full(lambda: Executor.save_attempt(self, attempt))

    def _resume_request(self, attempt: Attempt) -> bool:
        """Resume a request that may have been billed. Return whether a new request should be sent."""
        if has_job(attempt.record):
            with self._budget.reserve(attempt.record.reserved_usd, already_counted=True) as reservation:
                try:
                    self._wait_for_job(attempt, reservation)
                except ProviderError:  # The job failed from overload, and was free.
                    return True
        elif attempt.record.status == "done":
            attempt.update_record(
                status="unknown", reason="The output was paid for, and its file is missing."
            )
        return attempt.record.status == "unknown" and self._repeat_unknown

    def _execute_request(self, attempt: Attempt) -> None:
        price = self._hosted.model.price
        max_cost = self._hosted.compute_max_cost(price, attempt.request.prompt) if price else 0.0
        # The reservation stays open until the job finishes, since a failed job may release it.
        with self._budget.reserve(max_cost) as reservation:
            attempt.update_record(
                status="unknown",
                reason=_NO_RESPONSE_REASON,
                cost_usd=attempt.record.cost_usd + max_cost,
                reserved_usd=max_cost,
                job_id=None,  # After a kill, an earlier failed job must not be mistaken for this request's.
            )
            try:
                self._retry_policy.sleep(0)  # Raises if the user interrupted while `reserve` was blocking.
                self._writer.save_record(attempt.sample_key, attempt.record)
            except BaseException:
                reservation.cost = 0.0
                raise
            try:
                result = self._hosted.generate(attempt.request)
            except ProviderError as error:
                self._record_error(attempt, reservation, error)
                raise
            except MmgrError as error:
                self._reject_output(attempt, error)
            if not result.job_id:
                self._accept_result(attempt, reservation, result)
                return
            settings = {**attempt.record.settings, **result.settings}
            attempt.update_record(status="submitted", reason="", job_id=result.job_id, settings=settings)
            self._save_record(attempt)
            self._wait_for_job(attempt, reservation)

    def _record_error(self, attempt: Attempt, reservation: Reservation, error: ProviderError) -> None:
        if error.kind == "refused":
            cost = None if self._hosted.bills_filtered_requests else 0.0
            self._accept_result(attempt, reservation, Result(None, reason=str(error), cost_usd=cost))
        elif error.may_be_billed and not self._hosted.model.is_free:
            attempt.update_record(reason=f"{error}. It may have been billed.")
        else:
            self._set_actual_cost(attempt, reservation, 0.0)
            attempt.update_record(status="failed", reason=str(error))
        self._save_record(attempt)

    def _wait_for_job(self, attempt: Attempt, reservation: Reservation) -> None:
        """Poll until the job finishes. Raise `ProviderError` only if it failed from overload."""
        job_id, deadline = attempt.record.job_id, time.monotonic() + _JOB_TIMEOUT_SECONDS
        assert job_id
        try:
            while (
                result := self._retry_policy.send_free_request(lambda: self._hosted.poll_job(job_id))
            ) is None:
                if time.monotonic() > deadline:
                    attempt.update_record(status="submitted", reason="The job is still running.")
                    return
                self._retry_policy.sleep(POLL_INTERVAL_SECONDS)
        except JobFailed as error:
            if not error.may_be_billed:
                self._set_actual_cost(attempt, reservation, 0.0)
            attempt.update_record(status="failed", reason=str(error))
            if error.is_overloaded:
                self._save_record(attempt)
                raise ProviderError("overloaded", f"{self._hosted.name} is overloaded ({error})") from None
        except ProviderError as error:
            if error.kind == "access_denied":
                raise RunStopped(str(error)) from None
            if error.kind == "refused":
                self._record_error(attempt, reservation, error)
            else:
                is_lost = error.kind in ("not_found", "rejected")
                attempt.update_record(
                    status="unknown" if is_lost else "submitted", reason=f"Job {job_id}: {error}"
                )
        else:
            self._accept_result(attempt, reservation, result)

    def _accept_result(self, attempt: Attempt, reservation: Reservation, result: Result) -> None:
        if result.cost_usd is not None:
            self._set_actual_cost(attempt, reservation, result.cost_usd)
        try:
            self._hosted.model.require_matching_version(result.model_version)
            self._store_result(attempt, result)
        except MmgrError as error:
            self._reject_output(attempt, error)

    def _reject_output(self, attempt: Attempt, error: MmgrError) -> NoReturn:
        """Discard the output of a different model, keep its cost, and stop the run."""
        attempt.update_record(status="failed", reason=str(error))
        self._save_record(attempt)
        raise RunStopped(str(error))

    def _set_actual_cost(self, attempt: Attempt, reservation: Reservation, actual_cost: float) -> None:
        reservation.cost = actual_cost
        total_cost = attempt.record.cost_usd - attempt.record.reserved_usd + actual_cost
        attempt.update_record(cost_usd=round(total_cost, 9), reserved_usd=0.0)

    def _save_record(self, attempt: Attempt) -> None:
        self._retry_while_disk_full(lambda: self._writer.save_record(attempt.sample_key, attempt.record))

    def _retry_while_disk_full(self, save: Callable[[], None]) -> None:
        for failure_count in count():
            try:
                save()
                return
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                if not failure_count:
                    self._on_message(
                        "The disk is full, and paid work is waiting to be saved. Free some space."
                    )
                time.sleep(DISK_RETRY_SECONDS)
