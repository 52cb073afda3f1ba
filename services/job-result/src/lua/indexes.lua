-- The indexes by which jobs are found. A store of format 1 has none: see upgrade-store.lua.
--
-- index:time           sorted set: job id -> its position
-- index:member:ID      the same, as "JOB:UID", for the jobs with a run on a member that had this id
-- index:label:HASH     the same, for the jobs with one label
-- child-index:...      all the same, for the jobs that have a parent. A play has thousands, and most listings want none.
-- child-index:parent:ID   the same, for the jobs of one play
-- ids                  sorted set: job id -> its first digits as a number, to find an id by a prefix
--
-- A job's position is the millisecond at which it was published, times 1,000, plus its `sequence` within that
-- millisecond. So a span of time is a range in every index, whatever the clock has done.

-- As many hex digits as a score holds exactly.
local ID_DIGITS = 13

local function has_indexes()
  return redis.call('GET', key('format')) ~= '1'
end

local function index(is_child, ...)
  return key(is_child and 'child-index' or 'index', ...)
end

local function label_index(is_child, name, value)
  return index(is_child, 'label', redis.sha1hex(name .. '=' .. value))
end

local function position_of(job)
  return job.createdAt * 1000 + job.sequence
end

-- `filler` stands for the digits that a prefix lacks.
local function id_score(prefix, filler)
  local digits = (prefix .. filler:rep(ID_DIGITS)):sub(1, ID_DIGITS)
  -- With a base, Lua may read no more than 32 bits.
  return tonumber(digits:sub(1, 6), 16) * 2 ^ 28 + tonumber(digits:sub(7), 16)
end

-- Adds an entry to an index, or with `is_in` false takes it out.
local function set_entry(job, name, entry, is_in)
  if is_in then
    redis.call('ZADD', name, position_of(job), entry)
  else
    redis.call('ZREM', name, entry)
  end
end

local function index_labels(job, is_in)
  for name, value in pairs(job.sequence and job.labels or {}) do
    set_entry(job, label_index(job.parent, name, value), job.id, is_in)
  end
end

local function index_run(job, uid, run, is_in)
  if job.sequence then
    set_entry(job, index(job.parent, 'member', run.id), job.id .. ':' .. uid, is_in)
  end
end

local function index_job_itself(job, is_in)
  set_entry(job, index(job.parent, 'time'), job.id, is_in)
  if job.parent then
    set_entry(job, index(true, 'parent', job.parent), job.id, is_in)
  end
  index_labels(job, is_in)
end

-- Gives a job its position. Its runs are then to be given to `index_run`.
local function index_job(job)
  local first = job.createdAt * 1000
  job.sequence = 0
  for _, is_child in ipairs({ false, true }) do
    local last = redis.call('ZREVRANGEBYSCORE', index(is_child, 'time'), first + 999, first, 'WITHSCORES', 'LIMIT', 0, 1)[2]
    job.sequence = math.max(job.sequence, last and last - first + 1 or 0)
  end
  redis.call('ZADD', key('ids'), id_score(job.id, '0'), job.id)
  index_job_itself(job, true)
end

local function unindex_job(job)
  if job.sequence then
    redis.call('ZREM', key('ids'), job.id)
    index_job_itself(job, false)
  end
end

-- The uid under which a job has a run on the member with this id, if it has one.
local function uid_in(job, member)
  local position = position_of(job)
  local entry = redis.call('ZRANGEBYSCORE', index(job.parent, 'member', member), position, position)[1]
  return entry and entry:sub(#job.id + 2)
end
