-- input    names: "VERSION/ARCH"...

-- @include ./releases.lua

for _, name in ipairs(input.names) do
  delete_release(name)
end
