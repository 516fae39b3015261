"""The smallest fork server that honours `AgentSpec`. It reads one JSON request a line."""

import json
import os
import resource
import runpy
import sys

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
path, options, load, floor = json.loads(sys.argv[1])
agent = runpy.run_path(path)["Agent"](options)
scope = {}
exec(load, scope)
agent.loaded(floor)
print(0, flush=True)
for line in sys.stdin:
    retired, in_server, source, folder = json.loads(line)
    agent.retire(retired)
    exec(in_server, scope)
    if not (child := os.fork()):
        os.dup2(2, 1)
        agent.begin(folder)
        exec(source, scope)
        agent.end()
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    print(-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status), flush=True)
