-- What becomes of a member's runs when its agent comes and goes.

-- @include @muster/runtime/lua/leases.lua
-- @include ./jobs.lua
-- @include ./runs.lua

-- Within one boot a journal forgets nothing, so only then does "I have no record" prove that a run
-- never started, and only then is it safe to send the run again.
local function same_journal(run, link)
  return run.journal == link.journal and run.boot == link.boot
end

-- A context that has become an agent leaves its earlier runs to their gateways.
local function each_run_of_agent(agent, visit)
  each_run_through(agent, function(job, member, run)
    if member ~= agent or not run.hops then
      visit(job, member, run)
    end
  end)
end

local function attach(lease, attachment)
  local uid = attachment.uid
  local before = read_json(key('links'), uid)
  if before and before.connection > attachment.connection and lease_renewed_at(before.lease) > 0 then
    return
  elseif before then
    redis.call('SREM', key('lease', before.lease, 'members'), uid)
    -- One connection under two leases is one publisher on two streams, and either may be the broken one, whose
    -- last message came late. If the lease that ends here is the live one, its publisher attaches everyone again.
    if before.connection == attachment.connection and before.lease ~= lease then
      redis.call('ZADD', key('leases'), 'XX', 0, before.lease)
    end
  end
  local link = { lease = lease, connection = attachment.connection, journal = attachment.journalId, boot = attachment.bootId }
  write_json(key('links'), uid, link)
  redis.call('SADD', key('lease', lease, 'members'), uid)
  redis.call('ZREM', key('absences'), uid)

  each_run_of_agent(uid, function(job, member, run)
    if run.status == 'held' and job.batch then
      set_status(job, member, run, 'queued')
      redis.call('LPUSH', key('job', job.id, 'queue'), member)
    elseif run.status == 'held' then
      release(job, member, run)
    elseif run.status ~= 'queued' then
      local resend = run.status == 'sent' and same_journal(run, link)
      order(job, job.cancelled and 'cancel' or resend and 'start' or 'inquire', member, run, link)
    end
  end)
end

-- An agent's grace has run out, or a member has been removed.
local function give_up_on(uid, removed)
  redis.call('ZREM', key('absences'), uid)
  local each = removed and each_run_through or each_run_of_agent
  each(uid, function(job, member, run)
    local gone = removed and member == uid
    if run.status == 'sent' or run.status == 'running' then
      finish(job, member, run, { status = 'lost', reason = gone and 'removed' or 'silent' })
    elseif gone and IS_OPEN[run.status] then
      finish(job, member, run, { status = 'unreachable', reason = 'removed' })
    elseif run.status == 'held' and not job.waiting and not may_return_soon(member, run) then
      give_up_waiting(job, member, run)
    end
  end)
end

-- An agent that is being upgraded may be away for a whole trial, and none of its runs is lost for that.
local function time_to_restart(uid)
  local ms = 0
  each_run_of_agent(uid, function(job, _, run)
    if job.restartMs and (run.status == 'sent' or run.status == 'running') then
      ms = math.max(ms, job.restartMs)
    end
  end)
  return ms
end

-- A detachment of an old connection, or from an old publisher, changes nothing. A removal counts from any publisher.
local function detach(lease, uid, connection, removed)
  local link = read_json(key('links'), uid)
  if link and (removed or (link.lease == lease and link.connection == (connection or link.connection))) then
    redis.call('HDEL', key('links'), uid)
    redis.call('SREM', key('lease', link.lease, 'members'), uid)
    redis.call('ZADD', key('absences'), now + time_to_restart(uid), uid)
  end
  if removed then
    give_up_on(uid, true)
  end
end

local function stop_waiting(job)
  job.waiting = nil
  redis.call('ZREM', key('waits'), job.id)
  each_run(job, function(uid, run)
    if run.status == 'held' and not may_return_soon(uid, run) then
      give_up_waiting(job, uid, run)
    end
  end)
end

-- Runs only on a publisher's heartbeat, so no deadline passes while agents have nowhere to connect.
local function enforce_deadlines(uptime_ms, grace_ms)
  reap_leases(uptime_ms, function(uid, lease)
    detach(lease, uid)
  end, function(lease)
    redis.call('UNLINK', key('lease', lease, 'orders'))
  end)
  if uptime_ms >= grace_ms then
    for _, uid in ipairs(redis.call('ZRANGEBYSCORE', key('absences'), 0, now - grace_ms, 'LIMIT', 0, 5000)) do
      give_up_on(uid, false)
    end
    for _, id in ipairs(redis.call('ZRANGEBYSCORE', key('waits'), 0, now, 'LIMIT', 0, 100)) do
      stop_waiting(load_job(id))
    end
  end
end
