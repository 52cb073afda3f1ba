-- input    uid
-- returns  the address of the publisher that holds the agent's stream, or ""

-- @include ./tunnels.lua

return (publisher_of(input.uid, input.uid)) or ''
