import * as Radix from "@radix-ui/react-dropdown-menu";
import { clsx } from "clsx";
import { Ellipsis, type LucideIcon } from "lucide-react";
import { useRef } from "react";

import { IconButton } from "./Button";

/** For a menu in a `group` row: in view while the row is pointed at or focused, and always on a touch screen. */
export const revealedByRow =
  "opacity-0 group-focus-within:opacity-100 group-hover:opacity-100 aria-expanded:opacity-100 pointer-coarse:opacity-100";

interface Action {
  label: string;
  icon: LucideIcon;
  destroys?: boolean;
  run: () => void;
}

interface MenuProps {
  label: string;
  /** `false` stands for an action that does not apply. */
  actions: (Action | false)[];
  className?: string;
}

export function Menu({ label, actions, className }: MenuProps) {
  // An action runs once the menu has handed the focus back, as it may open a dialog that takes it.
  const chosen = useRef<Action>(undefined);
  return (
    <Radix.Root modal={false}>
      <Radix.Trigger asChild>
        <IconButton icon={Ellipsis} label={label} className={className} />
      </Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          align="end"
          sideOffset={4}
          className="z-50 min-w-40 animate-appear rounded-xl border bg-raised p-1 shadow-float outline-none"
          onCloseAutoFocus={() => {
            chosen.current?.run();
            chosen.current = undefined;
          }}
        >
          {actions
            .filter((action) => action !== false)
            .map((action) => (
              <Radix.Item
                key={action.label}
                onSelect={() => (chosen.current = action)}
                className={clsx(
                  "flex h-9 cursor-pointer items-center gap-2.5 rounded-lg px-2.5 text-sm outline-none data-highlighted:bg-wash pointer-coarse:h-11",
                  action.destroys && "text-danger",
                )}
              >
                <action.icon />
                {action.label}
              </Radix.Item>
            ))}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
