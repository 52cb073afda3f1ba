-- Begins every script. Scripts use only commands that Redis 6.0 has.
--
-- KEYS[1]   the service's key prefix. It holds the hash tag, so every key made from it is on one shard.
-- KEYS[2]   see `keysOf` in script.ts
-- ARGV[1]   the script's input, as JSON
-- ARGV[2]   the service's steady clock, or "" if it has none yet
-- ARGV[3]   "full" if Redis has just refused this script for want of memory, and it is to run all the same
-- ARGV[4..] binary values, which the input refers to by number, from 1

local prefix = KEYS[1]
local input = cjson.decode(ARGV[1])

local function key(...)
  return prefix .. table.concat({ ... }, ':')
end

-- The date by Redis's clock, in Unix milliseconds. It can step either way, so it is only for times that people read.
local time = redis.call('TIME')
local wall = time[1] * 1000 + math.floor(time[2] / 1000)

-- The time for deadlines and ages, in milliseconds. It begins equal to `wall`, and never steps: see steady-clock.ts.
local now = math.max(tonumber(ARGV[2]) or wall, tonumber(redis.call('HGET', key('clock'), 'steady')) or 0)

-- Past `maxmemory`, Redis refuses only a script's first write, and never a deletion.
local redis_is_full = ARGV[3] == 'full'
if redis_is_full then
  redis.call('DEL', prefix)
end

local function blob(number)
  return ARGV[number + 3]
end

-- Return this before the first write, to fail the call with a gRPC status and a sentence.
local function refuse(code, sentence)
  return { err = 'MUSTER ' .. code .. ' ' .. sentence }
end

local function read_json(hash, field)
  local text = redis.call('HGET', hash, field)
  return text and cjson.decode(text) or nil
end

local function write_json(hash, field, value)
  redis.call('HSET', hash, field, cjson.encode(value))
end
