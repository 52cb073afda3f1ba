-- Gives an open tunnel a new home, and a higher epoch.
--
-- input    id, ownerUid, keyHash, home, address: the caller's
-- returns  nil if the caller has no such tunnel, else { the tunnel, the address of its agent's publisher }.
--          A tunnel that has closed, or is to close, is returned unclaimed, with its `ending` and no address.

-- @include ./tunnels.lua

local tunnel = load_tunnel(input.id)
if not (tunnel and tunnel.ownerUid == input.ownerUid and tunnel.keyHash == input.keyHash) then
  return nil
end
tunnel.ending = tunnel.ending or tunnel.verdict or removal_of(tunnel)
if tunnel.ending then
  return { describe_tunnel(tunnel), '' }
end

local publisher, refusal = publisher_of(tunnel.agentUid, tunnel.member)
if refusal then
  return refusal
end
tunnel.epoch, tunnel.home, tunnel.address = tunnel.epoch + 1, input.home, input.address
save_tunnel(tunnel)
return { describe_tunnel(tunnel), publisher }
