-- The record of a play. It is a job whose runs no agent hears of: the machine that runs Ansible reports them.
--
-- plays   sorted set: job id -> when it was last reported, until it ends or goes silent

-- @include ./jobs.lua
-- @include ./runs.lua

local PLAY_SILENCE_MS = 60000

local function note_play_alive(job)
  redis.call('ZADD', key('plays'), now, job.id)
end

local function add_host(job, uid, run)
  run.startedAt = job.createdAt
  set_status(job, uid, run, 'running')
  note_play_alive(job)
end

-- Nobody is blamed for a silence while the mesh was down.
local function give_up_on_silent_plays(uptime_ms)
  local cutoff = uptime_ms >= PLAY_SILENCE_MS and now - PLAY_SILENCE_MS or 0
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', key('plays'), 0, cutoff, 'LIMIT', 0, 10)) do
    local job = load_job(id)
    redis.call('ZREM', key('plays'), id)
    if job and not job.finishedAt then
      each_run(job, function(uid, run)
        finish(job, uid, run, { status = 'lost', reason = 'controller_silent' })
      end)
    end
  end
end
