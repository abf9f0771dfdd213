import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { MeshError, Outcome } from '../../../../contracts/answer.js';
import { Refused } from './states.js';

interface Props {
  title: string;
  verb: string;
  dangerous?: boolean;
  act(): Promise<Outcome>;
  onClose(done: boolean): void;
  children: ComponentChildren;
}

/** Asks before the mesh is changed, and stays open to say why if it could not be. */
export function Confirm({ title, verb, dangerous, act, onClose, children }: Props) {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const [{ busy, error }, setState] = useState<{ busy?: true; error?: MeshError }>({});

  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(event: Event) {
    event.preventDefault();
    if (busy) return;

    setState({ busy: true });
    const outcome = await act();

    if (outcome.ok) dialog.current?.close('done');
    else setState({ error: outcome.error });
  }

  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      onClose={({ currentTarget }) => onClose(currentTarget.returnValue === 'done')}
    >
      <form class="stack" onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        {children}
        {error && <Refused error={error} />}
        <div class="row end">
          <button type="button" disabled={busy} onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={dangerous ? 'danger' : 'primary'} aria-busy={busy}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
