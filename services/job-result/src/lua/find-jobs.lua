-- Reads a page of jobs through the indexes, newest first. It walks the smallest index that the filter names, and looks
-- each of its jobs up in the others.
--
-- input    member, labels, parent and topLevel, as in ListJobsRequest; from and below: a range of positions;
--          count: how many jobs to look at
-- returns  { { { position, job, uid, run }... }, the last position that was looked at if there may be more }
--          Positions are text. Without a member, a row has no uid and no run.

-- @include ./indexes.lua

local function indexes_of(is_child)
  local names = {}
  if input.member then
    table.insert(names, index(is_child, 'member', input.member))
  end
  if input.parent then
    table.insert(names, index(is_child, 'parent', input.parent))
  end
  for name, value in pairs(input.labels) do
    table.insert(names, label_index(is_child, name, value))
  end
  table.sort(names, function(a, b)
    return redis.call('ZCARD', a) < redis.call('ZCARD', b)
  end)
  return names[1] and names or { index(is_child, 'time') }
end

local candidates = {}
for _, is_child in ipairs(input.topLevel and { false } or { false, true }) do
  local names = indexes_of(is_child)
  local flat = redis.call('ZREVRANGEBYSCORE', names[1], input.below - 1, input.from, 'WITHSCORES', 'LIMIT', 0, input.count + 1)
  for i = 1, #flat, 2 do
    table.insert(candidates, { id = flat[i]:match('%x+'), position = flat[i + 1], names = names })
  end
end
table.sort(candidates, function(a, b)
  return tonumber(a.position) > tonumber(b.position)
end)

local function is_in_all(candidate)
  for i = 2, #candidate.names do
    if not redis.call('ZRANGEBYSCORE', candidate.names[i], candidate.position, candidate.position)[1] then
      return false
    end
  end
  return true
end

local rows = {}
for i = 1, math.min(input.count, #candidates) do
  local candidate = candidates[i]
  local text = is_in_all(candidate) and redis.call('HGET', key('job', candidate.id), 'job')
  if text then
    local uid = input.member and uid_in(cjson.decode(text), input.member)
    table.insert(rows, { candidate.position, text, uid, uid and redis.call('HGET', key('job', candidate.id, 'runs'), uid) })
  end
end
return { rows, #candidates > input.count and candidates[input.count].position }
