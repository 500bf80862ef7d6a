// Runs the agent in LiveKit's own job process, as a worker would, so that it exits the way real jobs do.
import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const jobMain = new URL('ipc/job_proc_lazy_main.js', import.meta.resolve('@livekit/agents'));
const job = fork(jobMain, [fileURLToPath(new URL('livekit-agent.js', import.meta.url))]);
const runningJob = { job: { id: 'AJ_1', agentName: '', room: { sid: 'RM_1', name: 'room' } }, url: '' };

job.on('message', (message) => {
  if (message.case === 'initializeResponse') job.send({ case: 'startJobRequest', value: { runningJob } });
});
job.on('exit', (code) => process.exit(code ?? 1));
job.send({
  case: 'initializeRequest',
  value: { loggerOptions: { pretty: false, level: 'warn' }, sessionEndTimeout: 10_000 },
});
