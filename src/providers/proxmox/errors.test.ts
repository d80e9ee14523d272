import { expect, it } from "vitest";
import { answerError, taskError, troubleOf } from "./errors.js";

it.each([
  [500, "Configuration file 'nodes/pve1/qemu-server/100.conf' does not exist", "absent", "Aborted"],
  [500, "storage 'tank' does not exist", "refused", "FailedPrecondition"],
  [500, "Internal Server Error", "unknown", "Unavailable"],
  [500, "something new", "refused", "Internal"],
  [500, "got no worker upid - start worker failed", "busy", "Unavailable"],
  [500, "VM is locked (backup)", "refused", "Unavailable"],
  [500, "unable to create VM 100: config file already exists", "taken", "Aborted"],
  [404, "Not Found", "refused", "FailedPrecondition"],
  [595, "No route to host", "unreachable", "Unavailable"],
  [596, "Connection timed out", "unknown", "Unavailable"],
])("the answer %i %s is %s and %s, in the status line or in the body", (status, reason, trouble, code) => {
  const readingOf = (statusText: string, text: string) => {
    const error = answerError("GET /x", { status, statusText, headers: {}, text });
    return [error.outcomeUnknown ? "unknown" : troubleOf(error), error.code];
  };
  expect(readingOf(reason, "")).toEqual([trouble, code]);
  if (reason === "Internal Server Error") return;
  expect(readingOf("", JSON.stringify({ data: null, message: `${reason}\n` }))).toEqual([trouble, code]);
});

it.each([
  [
    "start failed: QEMU exited with code 1",
    "kvm: cannot set up guest memory 'pc.ram': Cannot allocate memory",
    "ResourceExhausted",
  ],
  ["start failed: QEMU exited with code 1", "kvm: Could not open '/dev/x': storage does not exist", "Internal"],
  ["start failed: hugepage allocation failed at /usr/share/perl5", "", "ResourceExhausted"],
  ["clone failed: zfs error: cannot create 'rpool/vm-100-disk-0': out of space", "", "ResourceExhausted"],
  [
    "clone failed: lvcreate 'pve/vm-100-disk-0' error: free space in thin pool pve/data reached threshold.",
    "",
    "ResourceExhausted",
  ],
  [
    "clone failed: copy failed: command 'qemu-img convert' failed: exit code 1",
    "No space left on device",
    "ResourceExhausted",
  ],
  ["clone failed: can't lock file '/var/lock/pve-manager/pve-storage-local' - got timeout", "", "Unavailable"],
  ["MAX 8 vcpus allowed per VM on this node", "", "FailedPrecondition"],
  ["unexpected status", "", "Unavailable"],
])("the task error %s after %j is %s", (exitStatus, line, code) => {
  expect(taskError("it", exitStatus, [line, `TASK ERROR: ${exitStatus}`])).toMatchObject({
    code,
    message: expect.stringContaining(line || exitStatus),
  });
});
