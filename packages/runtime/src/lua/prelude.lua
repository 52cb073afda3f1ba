-- Begins every script. Scripts use only commands that Redis 6.0 has.
--
-- KEYS[1]   the service's key prefix. It holds the hash tag, so every key made from it is on one shard.
-- ARGV[1]   the script's input, as JSON
-- ARGV[2..] binary values, which the input refers to by number, from 1

local prefix = KEYS[1]
local input = cjson.decode(ARGV[1])

-- Redis's clock is the only one that stored times and deadlines use. Unix milliseconds.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function key(...)
  return prefix .. table.concat({ ... }, ':')
end

local function blob(number)
  return ARGV[number + 1]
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
