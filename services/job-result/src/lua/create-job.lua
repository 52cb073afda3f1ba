-- Stores a job and releases its first runs. Safe to repeat.
--
-- input    job: its fixed fields; members: { id, uid, online, hops, gatewayUids }...; openRunsLimit;
--          needsUpgrade: whether the first release must never see it; ownLeases: lease -> true, for this replica's
-- blobs    1: the target; 2: the invocation; 3: its ScopeFields (see stored.ts); 4: for a module, its KeptCall
-- returns  { "created", ended, the job, perhaps an order: see `hand_over_order` }, or { outcome, ended }. That outcome is
--          "exists"; "empty" if there is no such job and nobody to make it for; "orphan" if its parent is not a play
--          of the same token; or "old" if the store has yet to be upgraded
-- refuses  ALREADY_EXISTS if the id belongs to a job with another digest; FAILED_PRECONDITION if a publisher of the
--          first release has left the options out of a retry
-- emits    created

-- @include ./jobs.lua
-- @include ./runs.lua
-- @include ./rollout.lua
-- @include ./indexes.lua
-- @include ./plays.lua

if input.needsUpgrade and not has_indexes() then
  return { 'old', ended }
end

local job = input.job
local existing = load_job(job.id)
-- An earlier release neither stored nor sent a `metadataDigest`.
local function differs(digest)
  return existing[digest] and job[digest] and existing[digest] ~= job[digest]
end
if existing and (differs('digest') or differs('metadataDigest')) then
  return refuse('ALREADY_EXISTS', 'this request id was already used for something else, the job ' .. job.id)
elseif existing then
  return { 'exists', ended }
elseif #input.members == 0 then
  return { 'empty', ended }
end

local parent = job.parent and read_json(key('job', job.parent), 'job')
if job.parent and not (parent and parent.play and parent.owner == job.owner) then
  return { 'orphan', ended }
end
local retried = job.retryOf and read_json(key('job', job.retryOf), 'job')
if retried and (retried.play or retried.policy and not job.policy) then
  return refuse('FAILED_PRECONDITION', 'this publisher is too old to retry the job ' .. retried.id .. ': upgrade it')
end

local newest = redis.call('ZRANGE', key('jobs'), -1, -1, 'WITHSCORES')[2]
job.number = (tonumber(newest) or 0) + 1
job.createdAt, job.total, job.failures, job.keptBytes, job.payloads = wall, #input.members, 0, 0, 0
job.counts = {
  queued = job.total, held = 0, sent = 0, running = 0,
  succeeded = 0, failed = 0, timed_out = 0, cancelled = 0, unreachable = 0, skipped = 0, lost = 0,
}
add_job(job)
redis.call('HSET', key('job', job.id), 'target', blob(1), 'invocation', blob(2), 'asks', blob(3))
if blob(4) then
  redis.call('HSET', key('job', job.id), 'kept', blob(4))
end
redis.call('ZADD', key('jobs'), job.number, job.id)
if has_indexes() then
  index_job(job)
end
record_change('created', job)
if job.grantId then
  redis.call('HSET', key('open-grants'), job.id, job.grantId)
end
if job.waitOnlineMs then
  job.waiting = true
  redis.call('ZADD', key('waits'), now + job.waitOnlineMs, job.id)
end

local function add_run(uid, run, member)
  local agent = uid
  if member.hops and member.hops[1] then
    run.hops, run.gateways, agent = member.hops, member.gatewayUids, member.gatewayUids[1]
    for _, gateway in ipairs(run.gateways) do
      redis.call('ZADD', key('gateway', gateway, 'runs'), job.number, job.id .. ':' .. uid)
    end
  end
  -- The context service hears of an agent a moment before its publisher attaches it here.
  if member.online and redis.call('HEXISTS', key('links'), agent) == 0 then
    redis.call('ZADD', key('absences'), 'NX', now, agent)
  end
  redis.call('ZADD', key('member', uid, 'runs'), job.number, job.id)
  if redis.call('ZCARD', key('member', uid, 'runs')) > input.openRunsLimit then
    finish(job, uid, run, { status = 'failed', reason = 'backlog' })
  elseif job.batch then
    save_run(job, uid, run)
    redis.call('RPUSH', key('job', job.id, 'queue'), uid)
  else
    release(job, uid, run)
  end
end

for i, member in ipairs(input.members) do
  local run = { id = member.id, status = 'queued', canary = i <= (job.canaries or 0) or nil }
  index_run(job, member.uid, run, true)
  if job.play then
    add_host(job, member.uid, run)
  else
    add_run(member.uid, run, member)
  end
end

local handed = hand_over_order(input.ownLeases)
commit()
return { 'created', ended, cjson.encode(job), handed }
