-- Storing what agents report. A report may be repeated, late or forged.

-- @include ./jobs.lua
-- @include ./runs.lua
-- @include ./links.lua

local STREAMS = { 'stdout', 'stderr' }

-- A full Redis still takes a little from each run, which is all that most have.
local function fits_in_redis(run, cost)
  return not redis_is_full or cost == 0 or (run.bytesWhileFull or 0) + cost <= input.limits.reserved
end

local output_waits = false

-- Whether a report is to stay on its agent until Redis has room. It cannot wait for ever: only a job that has
-- ended can expire, so its own output may be what keeps Redis full. Nor does it hold up a cancellation.
local function must_wait(job, run, report)
  local cost = report.outcome and report.outcome.blob and #blob(report.outcome.blob) + EVENT_BYTES or 0
  for _, stream in ipairs(STREAMS) do
    local piece = report[stream]
    if not run.cut and piece.blob and piece.offset + piece.length > (run[stream] or 0) then
      cost = cost + #blob(piece.blob) + EVENT_BYTES
    end
  end
  if fits_in_redis(run, cost) then
    run.waitingSince = redis_is_full and run.waitingSince or nil
    return false
  end
  run.waitingSince = run.waitingSince or now
  return not job.cancelled and now - run.waitingSince < input.fullWaitMs
end

-- Returns the number under which the payload is kept, or nothing if there is no room for it.
local function keep(job, run, payload)
  local cost, kept = #payload + EVENT_BYTES, run.keptBytes or 0
  local is_over_limit = job.keptBytes + cost > input.limits.job and kept + cost > input.limits.reserved
  if job.erased or is_over_limit or not fits_in_redis(run, cost) then
    run.cut = true
    return nil
  end
  run.bytesWhileFull = redis_is_full and (run.bytesWhileFull or 0) + cost or nil
  run.keptBytes = kept + cost
  return add_payload(job, payload)
end

-- Returns false if the piece does not fit on to what is there. The ack then tells the agent where to go on.
local function append(job, uid, run, stream, piece)
  local taken = run[stream] or 0
  if piece.offset + piece.length <= taken then
    return true
  elseif piece.offset ~= taken then
    return false
  end
  local was_cut = run.cut
  run[stream] = taken + piece.length
  run.cut = run.cut or run[stream] > input.limits.stream or nil
  local payload = not run.cut and keep(job, run, blob(piece.blob))
  if payload then
    emit(job, { type = stream, agent = run.id, uid = uid, offset = taken, payload = payload })
  elseif not was_cut then
    emit(job, { type = stream, agent = run.id, uid = uid, offset = taken, truncated = true })
  end
  return true
end

local function conclude_not_started(job, uid, run, link)
  if same_journal(run, link) and not run.startedAt then
    local status = job.cancelled and 'skipped' or 'unreachable'
    finish(job, uid, run, { status = status, reason = job.cancelled and 'cancelled' or 'undelivered' })
  elseif run.startedAt and run.journal == link.journal and run.boot ~= link.boot then
    finish(job, uid, run, { status = 'failed', reason = 'rebooted' })
  elseif run.status ~= 'lost' then
    finish(job, uid, run, { status = 'lost', reason = 'forgotten' })
  end
end

local function conclude(job, uid, run, outcome)
  if outcome.status == 'unreachable' and (run.startedAt or not run.hops) then
    outcome.status = 'failed'
  end
  if outcome.status ~= 'lost' or run.status ~= 'lost' then
    outcome.payload = outcome.blob and keep(job, run, blob(outcome.blob))
    outcome.blob = nil
    finish(job, uid, run, outcome)
  end
  -- If even the agent says that it is lost, there is nobody left to ask.
  unlist_run(job.id, uid, run)
end

-- Returns the ack: { bytes of stdout taken, bytes of stderr taken, 1 if no more is wanted }.
local function store_report(lease, report)
  local uid = report.context or report.uid
  local job = load_job(report.job)
  local run = job and load_run(job, uid)
  local entitled = run and not job.play and (run.gateway or uid) == report.uid
  if not entitled or not (IS_OPEN[run.status] or run.status == 'lost') or report.sensitive ~= job.sensitive then
    return { 0, 0, 1 }
  end
  local function ack(done)
    return { run.stdout or 0, run.stderr or 0, done and 1 or 0 }
  end

  local link = read_json(key('links'), report.uid)
  if not link or link.lease ~= lease or link.connection ~= report.connection then
    return ack(false)
  elseif report.notStarted then
    if run.journal then
      conclude_not_started(job, uid, run, link)
    end
    return ack(true)
  end

  if report.startedAt and not run.startedAt then
    run.startedAt = report.startedAt
    emit(job, { type = 'started', agent = run.id, uid = uid, startedAt = run.startedAt })
    if run.status ~= 'lost' then
      set_status(job, uid, run, 'running')
    end
  end
  if must_wait(job, run, report) then
    output_waits = true
    save_run(job, uid, run)
    return ack(false)
  end
  local whole = true
  for _, stream in ipairs(STREAMS) do
    whole = append(job, uid, run, stream, report[stream]) and whole
  end
  save_run(job, uid, run)
  if whole and report.outcome then
    conclude(job, uid, run, report.outcome)
  end
  return ack(whole and report.outcome)
end
