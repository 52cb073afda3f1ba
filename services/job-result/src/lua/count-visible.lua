-- For each given job, counts its runs on the given members, by status.
--
-- input    jobs; uids
-- returns  for each job: { status, count, status, count... }

local is_visible = {}
for _, uid in ipairs(input.uids) do is_visible[uid] = true end

local rows = {}
for i, id in ipairs(input.jobs) do
  local runs, counts = key('job', id, 'runs'), {}
  -- Whichever of the two lists is shorter is walked.
  for _, uid in ipairs(redis.call('HLEN', runs) < #input.uids and redis.call('HKEYS', runs) or input.uids) do
    local run = is_visible[uid] and read_json(runs, uid)
    if run then counts[run.status] = (counts[run.status] or 0) + 1 end
  end
  rows[i] = {}
  for status, count in pairs(counts) do
    table.insert(rows[i], status)
    table.insert(rows[i], tostring(count))
  end
end
return rows
