-- Stores what a home says of its tunnels, closes those that have ended, and finds those that must end. Safe to repeat.
--
-- input    reports: { id, epoch, attached, bytesIn, bytesOut, recordingIncomplete, ending }...
-- returns  { { id, epoch, "moved" or how it is to end, as JSON }... }

-- @include ./tunnels.lua

local function store_progress(tunnel, report)
  local has_passed_bytes = report.bytesIn > tunnel.bytesIn or report.bytesOut > tunnel.bytesOut
  local attached = tunnel.attached
  if report.epoch == tunnel.epoch then
    attached = report.attached
  end
  local has_new_gap = report.recordingIncomplete and not tunnel.recordingIncomplete
  if has_passed_bytes or has_new_gap or attached ~= tunnel.attached then
    tunnel.activeAt = has_passed_bytes and now or tunnel.activeAt
    tunnel.bytesIn = math.max(tunnel.bytesIn, report.bytesIn)
    tunnel.bytesOut = math.max(tunnel.bytesOut, report.bytesOut)
    tunnel.recordingIncomplete = tunnel.recordingIncomplete or report.recordingIncomplete
    tunnel.attached = attached
    save_tunnel(tunnel)
  end
end

local function idleness_of(tunnel)
  local idle_ms = tunnel.policy.idleMs
  return idle_ms > 0 and now - tunnel.activeAt > idle_ms and { reason = 'idle', error = tunnel.idleError } or nil
end

-- Returns what the home must do, if anything.
local function apply(report)
  local tunnel = load_tunnel(report.id)
  if not tunnel then
    return { reason = 'interrupted', error = 'the mesh has no record of it' }
  elseif tunnel.ending then
    return tunnel.ending
  end
  store_progress(tunnel, report)
  if report.epoch ~= tunnel.epoch then
    return 'moved'
  elseif report.ending then
    return close_tunnel(tunnel, report.ending)
  end
  local verdict = tunnel.verdict or removal_of(tunnel) or idleness_of(tunnel)
  if report.attached and not verdict then
    renew_tunnel(tunnel)
  end
  return verdict
end

local verdicts = {}
for _, report in ipairs(input.reports) do
  local verdict = apply(report)
  if verdict then
    table.insert(verdicts, { report.id, report.epoch, verdict == 'moved' and verdict or cjson.encode(verdict) })
  end
end
return verdicts
