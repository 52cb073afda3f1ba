-- input    cursor: the id to begin at, or ""; oldestFirst
-- returns  { { id, { 'entry', entry, 'members', members... } }... }, with the cursor's own entry first if it is still there

local from = input.cursor ~= '' and input.cursor or (input.oldestFirst and '-' or '+')
return redis.call(input.oldestFirst and 'XRANGE' or 'XREVRANGE', key('audit'), from, input.oldestFirst and '+' or '-', 'COUNT', 200)
