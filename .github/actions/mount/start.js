const { spawnSync } = require('node:child_process');

const script = spawnSync('bash', [`${__dirname}/cache.sh`, 'start'], { stdio: 'inherit' });
process.exitCode = script.status ?? 1;
