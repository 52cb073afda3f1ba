-- Loading and saving jobs, and what leaves a script: events for watchers and orders for agents.
--
-- job:ID            hash: `job` (StoredJob in stored.ts), `target`, `invocation` (protobuf), `asks` (ScopeFields),
--                   and for a module `kept` (KeptCall in stored-call.ts)
-- job:ID:runs       hash: member uid -> its run, as JSON
-- job:ID:queue      list: the uids that wait for their turn in a rollout
-- job:ID:resting    sorted set: uid -> until when its run, which has ended, keeps its place in a rollout
-- job:ID:events     stream: `event` (StoredEvent in stored.ts). Entries are small.
-- job:ID:payloads   hash: number -> the output or outcome that an event refers to. Apart from the
--                   events, so that reads can be bounded in bytes and secrets erased with one command.
-- jobs              sorted set: job id -> its number, which gives the order of publication
-- finished          sorted set: job id -> when it finished, for retention
-- secrets           sorted set: the same, for jobs whose secrets have not been erased
-- waits             sorted set: job id -> when it stops waiting for members that are away
-- turns             sorted set: job id -> when the first of its resting runs gives up its place
-- unmoved           sorted set: job id -> when to move its output to the file service: see segments.lua
-- waiting           how many runs of all jobs are queued or held
-- open-grants       hash: job id -> its file grant, until it finishes
-- changes           stream: `kind` (see JobChange), the id as `job`, and the job as `state`
-- lease:ID:orders   stream: `job`, `kind`, `connections` and `route`, for one publisher to deliver
--
-- The channel `wake` names each job and lease whose stream has grown.

-- @include @muster/runtime/lua/change-log.lua

-- What an event costs Redis beside its payload. It counts against the limits, or a flood of tiny pieces would pass
-- them.
local EVENT_BYTES = 200
-- Less output than this costs Redis about as much as the job's other keys, and stays.
local MOVE_BYTES = 16 * 1024
-- Time for those who are watching to read the end of a job from Redis.
local MOVE_AFTER_MS = 2000

local function record_change(kind, job)
  job.revision = (job.revision or 0) + 1
  log_change(kind, 'job', job.id, 'state', cjson.encode(job))
end

-- A script loads each job once, changes it in memory, and saves them all at its end.
local loaded = {}

local function load_job(id)
  loaded[id] = loaded[id] or read_json(key('job', id), 'job')
  return loaded[id]
end

-- Nobody is watching it yet, so nobody is woken for it.
local new_job

local function add_job(job)
  loaded[job.id], new_job = job, job
end

local function no_such_job()
  return refuse('NOT_FOUND', 'there is no job ' .. input.job .. ': it may have expired')
end

local function each_run(job, visit)
  local flat = redis.call('HGETALL', key('job', job.id, 'runs'))
  for i = 1, #flat, 2 do
    visit(flat[i], cjson.decode(flat[i + 1]))
  end
end

-- What a run keeps of its result's event, so that a member's history reads no events. See RunSummary in stored.ts.
local function summary_of(result, cursor)
  return {
    reason = result.reason, agentReason = result.agentReason, exitCode = result.exitCode,
    durationMs = result.durationMs, truncated = result.truncated, changed = result.changed,
    errorAt = result.status ~= 'succeeded' and result.payload and cursor or nil,
  }
end

-- Takes a run off the lists that are searched when an agent attaches or detaches.
local function unlist_run(id, uid, run)
  redis.call('ZREM', key('member', uid, 'runs'), id)
  for _, gateway in ipairs(run.gateways or {}) do
    redis.call('ZREM', key('gateway', gateway, 'runs'), id .. ':' .. uid)
  end
end

-- Returns the event's cursor.
local function emit(job, event)
  return redis.call('XADD', key('job', job.id, 'events'), '*', 'event', cjson.encode(event))
end

-- Returns the number by which an event refers to it.
local function add_payload(job, payload)
  job.keptBytes, job.payloads = job.keptBytes + #payload + EVENT_BYTES, job.payloads + 1
  redis.call('HSET', key('job', job.id, 'payloads'), job.payloads, payload)
  return job.payloads
end

-- Agents that get the same order share one entry. A run on a context has its own, with the route.
local orders, order_list = {}, {}

local function order(job, kind, uid, run, link)
  local name = link.lease .. kind .. job.id .. (run.hops and uid or '')
  if not orders[name] then
    local route = run.hops and cjson.encode({ contextUid = uid, hops = run.hops }) or ''
    orders[name] = { lease = link.lease, kind = kind, job = job, route = route, connections = {} }
    table.insert(order_list, orders[name])
  end
  orders[name].connections[run.gateway or uid] = link.connection
end

-- Returns the entry's id.
local function queue_order(entry)
  entry.text = cjson.encode(entry.connections)
  return redis.call('XADD', key('lease', entry.lease, 'orders'), '*',
    'job', entry.job.id, 'kind', entry.kind, 'connections', entry.text, 'route', entry.route)
end

-- The replica that runs the script may itself serve the lease that its only order is for. Then it is not woken, to
-- read what it has just written. Returns { lease, the id of the entry before, id, connections, route }.
local function hand_over_order(own_leases)
  local entry = order_list[1]
  if #order_list == 1 and own_leases[entry.lease] then
    local before = redis.call('XREVRANGE', key('lease', entry.lease, 'orders'), '+', '-', 'COUNT', 1)[1]
    local id = queue_order(table.remove(order_list))
    return { entry.lease, before and before[1] or '0-0', id, entry.text, entry.route }
  end
end

local function send_orders()
  -- An agent hears of cancellations before it starts anything, and starts jobs oldest first.
  table.sort(order_list, function(a, b)
    if (a.kind == 'start') ~= (b.kind == 'start') then
      return b.kind == 'start'
    end
    return a.job.number < b.job.number
  end)
  local leases = {}
  for _, entry in ipairs(order_list) do
    queue_order(entry)
    leases[entry.lease] = true
  end
  for lease in pairs(leases) do
    redis.call('PUBLISH', key('wake'), lease)
  end
end

-- A sensitive job's output is erased soon, so it never moves. A lost run that returns can add more to a finished job.
local function queue_large_output(job)
  local bytes = job.keptBytes + job.total * EVENT_BYTES
  if job.finishedAt and not job.sensitive and bytes - (job.queuedBytes or 0) >= MOVE_BYTES then
    job.queuedBytes = bytes
    redis.call('ZADD', key('unmoved'), 'NX', now + MOVE_AFTER_MS, job.id)
  end
end

local function save_job(job)
  local counts = job.counts
  if not job.finishedAt and counts.queued + counts.held + counts.sent + counts.running == 0 then
    job.finishedAt, job.paused = math.max(wall, job.createdAt), nil
    redis.call('ZADD', key('finished'), now, job.id)
    redis.call('ZREM', key('waits'), job.id)
    redis.call('DEL', key('job', job.id, 'queue'), key('job', job.id, 'resting'))
    redis.call('HDEL', key('open-grants'), job.id)
    if job.sensitive or job.secretArguments then
      redis.call('ZADD', key('secrets'), now, job.id)
    end
    record_change('finished', job)
  end
  queue_large_output(job)
  local waiting = counts.queued + counts.held
  if waiting ~= (job.counted or 0) and redis.call('INCRBY', key('waiting'), waiting - (job.counted or 0)) == 0 then
    redis.call('DEL', key('waiting'))
  end
  job.counted = waiting
  write_json(key('job', job.id), 'job', job)
  if job ~= new_job then
    redis.call('PUBLISH', key('wake'), job.id)
  end
end
