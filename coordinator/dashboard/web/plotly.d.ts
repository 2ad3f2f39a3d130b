// Type declarations for the small part of plotly.js that the page uses.

interface PlotlyElement extends HTMLElement {
  on(event: "plotly_relayout", handler: (change: Record<string, unknown>) => void): void;
  on(event: "plotly_doubleclick", handler: () => void): void;
}

declare const Plotly: {
  react(root: HTMLElement, data: object[], layout: object, config: object): Promise<PlotlyElement>;
};
