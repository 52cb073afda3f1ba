-- Changes labels and annotations.

-- `edits` has an Edit under `labels`, `annotations` or both; `limits` has their count and their bytes.
-- Returns whether anything changed, and why the change must be refused, if it must.
local function edit(subject, edits, limits)
  local differs = false
  for field, change in pairs(edits) do
    local map = subject[field] or {}
    local function put(name, value)
      differs = differs or map[name] ~= value
      map[name] = value
    end
    for _, name in ipairs(change.remove) do put(name, nil) end
    for name, value in pairs(change.set) do put(name, value) end
    subject[field] = map

    local size = 0
    for name, value in pairs(map) do size = size + (field == 'labels' and 1 or #name + #value) end
    if size > limits[field] then
      local what = field == 'labels' and ' labels' or ' bytes of annotations'
      return differs, subject.id .. ' would have ' .. size .. what .. ', and the limit is ' .. limits[field]
    end
  end
  return differs
end
