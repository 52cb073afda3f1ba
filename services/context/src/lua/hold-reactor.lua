-- Gives a reactor's lease to a copy, renews the lease, or releases it.
--
-- input    name, holder, renewal and release, as in HoldReactorRequest; address
-- returns  { 1 if the caller is active, the address of the copy that is }

-- @include ./reactors.lua

local HOLD_MS = 5000

local reactor = load_reactor(input.name) or { heldUntil = 0, address = '' }
local is_free = reactor.heldUntil <= now and not input.renewal and not input.release
-- A renewal that was under way when the lease was released does not take the lease back.
local is_late = input.renewal and reactor.heldUntil == 0
if is_late or (reactor.holder ~= input.holder and not is_free) then
  return { 0, reactor.address }
end
local held_until = input.release and 0 or now + HOLD_MS
write_json(key('reactors'), input.name, { holder = input.holder, address = input.address, heldUntil = held_until })
return { input.release and 0 or 1, input.address }
