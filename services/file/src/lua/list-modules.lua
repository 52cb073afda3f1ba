-- input    prefix; after: a name; count
-- returns  the next modules whose names begin with the prefix, as JSON

local from = input.after == '' and '[' .. input.prefix or '(' .. input.after
local modules = {}
for i, name in ipairs(redis.call('ZRANGEBYLEX', key('module-names'), from, '(' .. input.prefix .. '~', 'LIMIT', 0, input.count)) do
  modules[i] = redis.call('HGET', key('modules'), name)
end
return modules
